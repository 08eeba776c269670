package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Lets a few VMs start at once. The others wait, and the tenants take turns. In a full queue, a tenant takes the last
 * place of one that has more.
 */
public final class StartQueue {
    /** A start that takes longer no longer counts, so a guest that never comes up holds up nobody. */
    private static final Duration LEASE = Duration.ofSeconds(5);

    private static final Duration RETRY = Duration.ofSeconds(2);

    /** Close it once the VM has started, or failed to. */
    public interface Turn extends AutoCloseable {
        @Override
        void close();
    }

    private final int atOnce;
    private final int longest;
    private final Duration patience;

    /** The tenant that is first is next. A place completes with whether it is let in. */
    private final SequencedMap<TenantId, Deque<CompletableFuture<Boolean>>> lines = new LinkedHashMap<>();

    private int starting;
    private int waiting;

    public StartQueue(int atOnce, int longest, Duration patience) {
        this.atOnce = atOnce;
        this.longest = longest;
        this.patience = patience;
    }

    public static StartQueue of(Settings settings) {
        int atOnce = settings.integer(Setting.STARTS_AT_ONCE);
        return new StartQueue(
                atOnce > 0 ? atOnce : 2 * HostInfo.cpus(),
                settings.integer(Setting.QUEUE_LENGTH),
                Duration.ofSeconds(settings.integer(Setting.QUEUE_SECONDS)));
    }

    public Turn await(TenantId tenant) {
        CompletableFuture<Boolean> place = join(tenant);
        var _ = place.copy()
                .completeOnTimeout(false, patience.toMillis(), TimeUnit.MILLISECONDS)
                .join();
        if (!settle(tenant, place)) {
            throw new FirepitException(NO_CAPACITY, "too many sandboxes are waiting to start on this host; try again")
                    .retryIn(RETRY);
        }
        var over = new CompletableFuture<Boolean>();
        var _ = over.completeOnTimeout(false, LEASE.toMillis(), TimeUnit.MILLISECONDS)
                .thenRun(this::passOn);
        return () -> over.complete(true);
    }

    public int atOnce() {
        return atOnce;
    }

    public synchronized int length() {
        return waiting;
    }

    private synchronized CompletableFuture<Boolean> join(TenantId tenant) {
        if (starting < atOnce) {
            starting++;
            return CompletableFuture.completedFuture(true);
        }
        if (waiting >= longest && !displaceFor(tenant)) {
            return CompletableFuture.completedFuture(false);
        }
        var place = new CompletableFuture<Boolean>();
        lines.computeIfAbsent(tenant, _ -> new ArrayDeque<>()).addLast(place);
        waiting++;
        return place;
    }

    private boolean displaceFor(TenantId tenant) {
        int own = lines.containsKey(tenant) ? lines.get(tenant).size() : 0;
        var longestLine = lines.values().stream()
                .max(Comparator.comparingInt(Deque::size))
                .filter(line -> line.size() > own + 1);
        longestLine.ifPresent(line -> {
            line.removeLast().complete(false);
            waiting--;
        });
        return longestLine.isPresent();
    }

    /** Gives up the place unless it has been decided, and returns whether it was let in. */
    private synchronized boolean settle(TenantId tenant, CompletableFuture<Boolean> place) {
        if (place.complete(false)) {
            var line = requireNonNull(lines.get(tenant));
            line.removeIf(CompletableFuture::isDone);
            waiting--;
            lines.values().removeIf(Deque::isEmpty);
        }
        return place.join();
    }

    private synchronized void passOn() {
        var next = lines.pollFirstEntry();
        if (next == null) {
            starting--;
            return;
        }
        next.getValue().removeFirst().complete(true);
        waiting--;
        if (!next.getValue().isEmpty()) {
            lines.putLast(next.getKey(), next.getValue());
        }
    }
}
