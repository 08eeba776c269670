package dev.firepit.pool;

import dev.firepit.machine.Machine;
import dev.firepit.template.Template;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.Predicate;

/** The warm VMs of one tag and size. A VM that a call returns has left the pool, and is the caller's. */
final class Pool {
    private record Warm(Machine machine, String fingerprint) {}

    private final PoolTarget target;
    private final Deque<Warm> warm = new ArrayDeque<>();
    private boolean preparing;

    Pool(PoolTarget target) {
        this.target = target;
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

    /** Never one of the build that the tag has just left. */
    synchronized Optional<Machine> take(Template template) {
        return takeFirst(next -> next.fingerprint.equals(template.fingerprint()));
    }

    synchronized Optional<Machine> takeAny() {
        return takeFirst(_ -> true);
    }

    /** A VM that has died, one of another build, or one more than are wanted. */
    synchronized Optional<Machine> takeUnwanted(Template template) {
        Optional<Machine> dead = takeFirst(next -> !next.machine.isAlive());
        dead.ifPresent(_ -> noteFailure());
        return dead.or(() -> takeFirst(next -> !next.fingerprint.equals(template.fingerprint())))
                .or(() -> warm.size() > target.wanted(Instant.now()) ? takeAny() : Optional.empty());
    }

    private Optional<Machine> takeFirst(Predicate<Warm> test) {
        Optional<Warm> found = warm.stream().filter(test).findFirst();
        found.ifPresent(warm::remove);
        return found.map(Warm::machine);
    }

    synchronized boolean needsFilling() {
        var now = Instant.now();
        return !preparing && warm.size() < target.wanted(now) && target.mayFill(now);
    }

    /** While its template is being booted, it needs no filling. */
    synchronized void setPreparing(boolean now) {
        preparing = now;
    }

    synchronized void add(Machine machine, Template template) {
        warm.addLast(new Warm(machine, template.fingerprint()));
        target.noteFilled();
    }

    synchronized void noteFailure() {
        target.noteFailure(Instant.now());
    }
}
