package dev.firepit.sandbox.pool;

import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.machine.Machine;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Predicate;

/** The warm VMs of one tag and size. A VM that a method returns has left the pool, and the caller owns it. */
final class Pool {
    /** The VM is paused once {@code started} has succeeded. Until then it runs its template's start command. */
    record Warm(Machine machine, String fingerprint, CompletableFuture<?> started) {
        boolean isReady() {
            return started.state() == Future.State.SUCCESS;
        }
    }

    private final PoolTarget target;
    private final Deque<Warm> warm = new ArrayDeque<>();
    private boolean preparing;

    Pool(PoolTarget target) {
        this.target = target;
    }

    synchronized void setBounds(int min, int max) {
        target.setBounds(min, max);
    }

    /** How many VMs are ready. */
    synchronized int size() {
        return (int) warm.stream().filter(Warm::isReady).count();
    }

    /** How many VMs use memory, including any that is still starting. */
    synchronized int held() {
        return warm.size();
    }

    synchronized void noteUse() {
        target.noteUse(Instant.now());
    }

    synchronized void noteCreate() {
        target.noteCreate(Instant.now());
    }

    /**
     * Takes the oldest VM of this exact build, never one of the build that the tag pointed to before. A VM that is
     * still starting is the newest, so it is taken last.
     */
    synchronized Optional<Warm> take(Template template) {
        Optional<Warm> found = warm.stream()
                .filter(next -> next.fingerprint.equals(template.fingerprint()))
                .findFirst();
        found.ifPresent(warm::remove);
        return found;
    }

    /** Takes the VM that is cheapest to lose: one that is still starting, or else the oldest. */
    synchronized Optional<Machine> takeAny() {
        return takeFirst(next -> !next.isReady()).or(() -> takeFirst(_ -> true));
    }

    /**
     * Removes a VM that failed to start, and returns whether it was still here. If not, whoever took it destroys it.
     */
    synchronized boolean removeFailed(Machine machine) {
        noteFailure();
        return warm.removeIf(next -> next.machine.equals(machine));
    }

    /** Takes a VM that has died, that belongs to another build, or that exceeds the pool's target. */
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
        return !preparing && size() == held() && warm.size() < target.wanted(now) && target.mayFill(now);
    }

    /** Suspends filling while the template's snapshot is being made. */
    synchronized void setPreparing(boolean now) {
        preparing = now;
    }

    synchronized void add(Machine machine, Template template, CompletableFuture<?> started) {
        warm.addLast(new Warm(machine, template.fingerprint(), started));
    }

    synchronized void noteFilled() {
        target.noteFilled();
    }

    synchronized void noteFailure() {
        target.noteFailure(Instant.now());
    }
}
