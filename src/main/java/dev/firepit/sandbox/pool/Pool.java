package dev.firepit.sandbox.pool;

import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.machine.Machine;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Predicate;

/** The warm VMs of one tag and size. A VM that a method returns has left the pool, and the caller owns it. */
final class Pool {
    /**
     * The VM is paused once {@code started} has succeeded. Until then it runs its template's start command.
     *
     * @param initialized false if the VM has only been restored, so that its disk may not be synced yet
     */
    record Warm(Machine machine, String fingerprint, boolean initialized, CompletableFuture<Boolean> started) {
        boolean isReady() {
            return started.state() == Future.State.SUCCESS;
        }
    }

    private final PoolKey key;
    private final PoolTarget target;
    private final Deque<Warm> warm = new ArrayDeque<>();
    private int restoring;
    private boolean preparing;

    Pool(PoolKey key, PoolTarget target) {
        this.key = key;
        this.target = target;
    }

    PoolKey key() {
        return key;
    }

    synchronized void setBounds(int min, int max) {
        target.setBounds(min, max);
    }

    /** How many VMs are ready. */
    synchronized int size() {
        return (int) warm.stream().filter(Warm::isReady).count();
    }

    /** How many VMs can be taken, including any that still run their start command. */
    synchronized int held() {
        return warm.size();
    }

    /** How many VMs use memory, including those that are being restored. */
    synchronized int heldOrRestoring() {
        return warm.size() + restoring;
    }

    synchronized void noteUse() {
        target.noteUse(Instant.now());
    }

    synchronized void noteCreate() {
        target.noteCreate(Instant.now());
    }

    /**
     * Takes the oldest VM of this exact build that is ready, or else the one that began to start first. It never takes
     * one of the build that the tag pointed to before.
     */
    synchronized Optional<Warm> take(Template template) {
        Predicate<Warm> suitable = next -> next.fingerprint.equals(template.fingerprint());
        return takeFirst(suitable.and(Warm::isReady)).or(() -> takeFirst(suitable));
    }

    /** Takes the VM that is cheapest to lose: one that is still starting, or else the oldest. */
    synchronized Optional<Machine> takeAny() {
        return takeFirst(next -> !next.isReady()).or(() -> takeFirst(_ -> true)).map(Warm::machine);
    }

    /** Takes this VM, unless someone else has. */
    synchronized Optional<Machine> take(Machine machine) {
        return takeFirst(next -> next.machine.equals(machine)).map(Warm::machine);
    }

    /** Takes the VMs that belong to another build, and those that exceed the pool's target. */
    synchronized List<Machine> takeUnwanted(Template template) {
        var unwanted = new ArrayList<>(takeAll(next -> !next.fingerprint.equals(template.fingerprint())));
        for (int excess = warm.size() - target.wanted(Instant.now()); excess > 0; excess--) {
            takeAny().ifPresent(unwanted::add);
        }
        return unwanted;
    }

    /** Takes the VMs that have died. Any death counts as a failure to fill the pool. */
    synchronized List<Machine> takeDead() {
        List<Machine> dead = takeAll(next -> next.machine.hasExited());
        if (!dead.isEmpty()) {
            noteFailure();
        }
        return dead;
    }

    synchronized List<Machine> takeAll() {
        return takeAll(_ -> true);
    }

    private List<Machine> takeAll(Predicate<Warm> test) {
        List<Warm> found = warm.stream().filter(test).toList();
        found.forEach(warm::remove);
        return found.stream().map(Warm::machine).toList();
    }

    private Optional<Warm> takeFirst(Predicate<Warm> test) {
        Optional<Warm> found = warm.stream().filter(test).findFirst();
        found.ifPresent(warm::remove);
        return found;
    }

    /** Whether to start another VM now. After a failure, only one is tried at a time. */
    synchronized boolean needsFilling(int maxAtOnce) {
        var now = Instant.now();
        return !preparing
                && target.mayFill(now)
                && heldOrRestoring() < target.wanted(now)
                && heldOrRestoring() - size() < (target.isFailing() ? 1 : maxAtOnce);
    }

    synchronized Optional<Instant> nextChange(Instant now) {
        return target.nextChange(now);
    }

    /** Suspends filling while the template's snapshot is being made. */
    synchronized void setPreparing(boolean now) {
        preparing = now;
    }

    /** Counts a VM toward the target until {@link #endRestore}. */
    synchronized void beginRestore() {
        restoring++;
    }

    /** Ends a restore, and adds its VM if it succeeded. */
    synchronized void endRestore(Optional<Warm> restored) {
        restoring--;
        restored.ifPresent(warm::addLast);
    }

    synchronized void noteFilled() {
        target.noteFilled();
    }

    synchronized void noteShortage() {
        target.noteShortage(Instant.now());
    }

    /** Backs off, and returns true unless the pool already does. So VMs that fail together count as one failure. */
    synchronized boolean noteFailure() {
        var now = Instant.now();
        boolean first = target.mayFill(now) || !target.isFailing();
        if (first) {
            target.noteFailure(now);
        }
        return first;
    }
}
