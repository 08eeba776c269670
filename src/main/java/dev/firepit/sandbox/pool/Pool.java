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

/** The warm VMs of one tag and size. A VM that a call returns has left the pool, and is the caller's. */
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

    /** How many VMs take memory, which one that is still starting does too. */
    synchronized int held() {
        return warm.size();
    }

    synchronized void noteUse() {
        target.noteUse(Instant.now());
    }

    synchronized void noteCreate() {
        target.noteCreate(Instant.now());
    }

    /** Never one of the build that the tag has just left. The oldest comes first, so one that is starting comes last. */
    synchronized Optional<Warm> take(Template template) {
        Optional<Warm> found = warm.stream()
                .filter(next -> next.fingerprint.equals(template.fingerprint()))
                .findFirst();
        found.ifPresent(warm::remove);
        return found;
    }

    /** The one that is the least loss. */
    synchronized Optional<Machine> takeAny() {
        return takeFirst(next -> !next.isReady()).or(() -> takeFirst(_ -> true));
    }

    /** Returns whether it was still in the pool. If not, whoever took it destroys it. */
    synchronized boolean removeFailed(Machine machine) {
        noteFailure();
        return warm.removeIf(next -> next.machine.equals(machine));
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
        return !preparing && size() == held() && warm.size() < target.wanted(now) && target.mayFill(now);
    }

    /** While its template is being booted, it needs no filling. */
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
