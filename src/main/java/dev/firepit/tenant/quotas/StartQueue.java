package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Limits how many VMs start at once. Other starts wait, and are served round-robin by tenant. When the queue is full, a
 * new start displaces the newest one of a tenant that has more starts waiting. Starts that nobody waits for use only
 * the permits that the others leave spare.
 */
public final class StartQueue {
    /** A permit is released after this long at the latest, so that a guest that never comes up blocks nobody. */
    private static final Duration PERMIT_TIMEOUT = Duration.ofSeconds(5);

    private static final Duration RETRY_AFTER = Duration.ofSeconds(2);

    /** Permission to start one VM. Close it once the VM has started, or has failed to. */
    public interface Permit extends AutoCloseable {
        @Override
        void close();
    }

    private final int maxConcurrent;
    private final int maxWaiting;
    private final Duration maxWait;

    /** Each tenant's waiters, with the tenant to serve next first. A waiter completes with whether it got a permit. */
    private final SequencedMap<TenantId, Deque<CompletableFuture<Boolean>>> queues = new LinkedHashMap<>();

    private int starting;
    private int waiting;
    private @Nullable Runnable whenSpare;

    public StartQueue(int maxConcurrent, int maxWaiting, Duration maxWait) {
        this.maxConcurrent = maxConcurrent;
        this.maxWaiting = maxWaiting;
        this.maxWait = maxWait;
    }

    public static StartQueue of(Settings settings) {
        int maxConcurrent = settings.admission().startsAtOnce();
        return new StartQueue(
                maxConcurrent > 0 ? maxConcurrent : 2 * HostInfo.cpus(),
                settings.admission().queueLength(),
                settings.admission().maxWait());
    }

    public Permit acquire(TenantId tenant) {
        CompletableFuture<Boolean> waiter = enqueue(tenant);
        var _ = waiter.copy()
                .completeOnTimeout(false, maxWait.toMillis(), TimeUnit.MILLISECONDS)
                .join();
        if (!finishWaiting(tenant, waiter)) {
            throw new FirepitException(NO_CAPACITY, "too many sandboxes are waiting to start on this host; try again")
                    .retryIn(RETRY_AFTER);
        }
        return newPermit();
    }

    /**
     * Gives a permit for a start that nobody waits for, unless that would leave under a quarter of them free. It never
     * comes before a start in the queue, because no permit is free while one waits.
     *
     * @param whenSpare runs once when it is worth trying again, if there is no permit now. It must not block, and
     *     replaces that of an earlier call.
     */
    public synchronized Optional<Permit> tryAcquireSpare(Runnable whenSpare) {
        if (!hasSpare()) {
            this.whenSpare = whenSpare;
            return Optional.empty();
        }
        starting++;
        return Optional.of(newPermit());
    }

    private boolean hasSpare() {
        return starting < Math.max(1, maxConcurrent - Math.ceilDiv(maxConcurrent, 4));
    }

    /** Whether more than a quarter of the permits are in use. By default, that is a start on over half of the CPUs. */
    public synchronized boolean isBusy() {
        return starting > maxConcurrent / 4;
    }

    private Permit newPermit() {
        var released = new CompletableFuture<Boolean>();
        var _ = released.completeOnTimeout(false, PERMIT_TIMEOUT.toMillis(), TimeUnit.MILLISECONDS)
                .thenRun(this::releasePermit);
        return () -> released.complete(true);
    }

    public int maxConcurrent() {
        return maxConcurrent;
    }

    public synchronized int length() {
        return waiting;
    }

    private synchronized CompletableFuture<Boolean> enqueue(TenantId tenant) {
        if (starting < maxConcurrent) {
            starting++;
            return CompletableFuture.completedFuture(true);
        }
        if (waiting >= maxWaiting && !displaceFor(tenant)) {
            return CompletableFuture.completedFuture(false);
        }
        var waiter = new CompletableFuture<Boolean>();
        queues.computeIfAbsent(tenant, _ -> new ArrayDeque<>()).addLast(waiter);
        waiting++;
        return waiter;
    }

    private boolean displaceFor(TenantId tenant) {
        int ownLength = queues.containsKey(tenant) ? queues.get(tenant).size() : 0;
        var longestQueue = queues.values().stream()
                .max(Comparator.comparingInt(Deque::size))
                .filter(queue -> queue.size() > ownLength + 1);
        longestQueue.ifPresent(queue -> {
            queue.removeLast().complete(false);
            waiting--;
        });
        return longestQueue.isPresent();
    }

    /** Removes the waiter unless it already has its answer, and returns whether it got a permit. */
    private synchronized boolean finishWaiting(TenantId tenant, CompletableFuture<Boolean> waiter) {
        if (waiter.complete(false)) {
            var queue = requireNonNull(queues.get(tenant));
            queue.removeIf(CompletableFuture::isDone);
            waiting--;
            queues.values().removeIf(Deque::isEmpty);
        }
        return waiter.join();
    }

    /** Hands the permit to the next tenant's oldest waiter, and moves that tenant to the back. */
    private synchronized void releasePermit() {
        var next = queues.pollFirstEntry();
        if (next == null) {
            starting--;
            Runnable listener = whenSpare;
            if (listener != null && hasSpare()) {
                whenSpare = null;
                listener.run();
            }
            return;
        }
        next.getValue().removeFirst().complete(true);
        waiting--;
        if (!next.getValue().isEmpty()) {
            queues.putLast(next.getKey(), next.getValue());
        }
    }
}
