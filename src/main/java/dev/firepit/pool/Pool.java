package dev.firepit.pool;

import dev.firepit.machine.Machine;
import dev.firepit.snapshot.Snapshot;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;

/** The warm VMs of one snapshot. A VM that a call returns has left the pool, and is the caller's. */
final class Pool {
    private final Snapshot snapshot;
    private final PoolTarget target;
    private final Deque<Machine> warm = new ArrayDeque<>();

    Pool(Snapshot snapshot, PoolTarget target) {
        this.snapshot = snapshot;
        this.target = target;
    }

    Snapshot snapshot() {
        return snapshot;
    }

    synchronized void setBounds(int min, int max) {
        target.setBounds(min, max);
    }

    synchronized int size() {
        return warm.size();
    }

    synchronized void noteCreate() {
        target.noteCreate(Instant.now());
    }

    synchronized Optional<Machine> take() {
        return Optional.ofNullable(warm.pollFirst());
    }

    /** A VM that has died, or one more than are wanted. */
    synchronized Optional<Machine> takeUnwanted() {
        Optional<Machine> dead = warm.stream().filter(m -> !m.isAlive()).findFirst();
        if (dead.isPresent()) {
            warm.remove(dead.get());
            noteFailure();
            return dead;
        }
        return warm.size() > target.wanted(Instant.now()) ? take() : Optional.empty();
    }

    synchronized boolean needsFilling() {
        var now = Instant.now();
        return warm.size() < target.wanted(now) && target.mayFill(now);
    }

    synchronized void add(Machine machine) {
        warm.addLast(machine);
        target.noteFilled();
    }

    synchronized void noteFailure() {
        target.noteFailure(Instant.now());
    }
}
