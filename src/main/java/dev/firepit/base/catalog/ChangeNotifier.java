package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Keeps every host's in-memory caches in step with the catalog. A write returns once every responsive host has reloaded
 * the topic, or after a timeout.
 */
@Singleton
public final class ChangeNotifier {
    private static final Duration ACKNOWLEDGE_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration POLL_INTERVAL = Duration.ofMillis(5);

    public enum Topic {
        /** Tenants and keys. */
        ACCESS,
        SECRETS,
        TEMPLATES,
        WEBHOOKS,
        HOSTS
    }

    private final Catalog catalog;
    private final Map<Topic, List<Runnable>> readers = new ConcurrentHashMap<>();
    private final KeyedLocks<Topic> reloadLocks =
            new KeyedLocks<>(WaitLimit.OPERATION, _ -> "an earlier reload of the catalog's cached rows");

    public ChangeNotifier(Catalog catalog) {
        this.catalog = catalog;
    }

    /**
     * Runs the reader now and after each change to the topic, never twice at once. The reader must not wait for any
     * writer.
     */
    public void subscribe(Topic topic, Runnable read) {
        try (var _ = reloadLocks.lock(topic)) {
            read.run();
            readers.computeIfAbsent(topic, _ -> new ArrayList<>()).add(read);
        }
    }

    public void reloadAll() {
        Stream.of(Topic.values()).forEach(this::reload);
    }

    void reload(Topic topic) {
        try (var _ = reloadLocks.lock(topic)) {
            readers.getOrDefault(topic, List.of()).forEach(Runnable::run);
        }
    }

    public void write(Topic topic, Statement statement) {
        write(topic, List.of(statement));
    }

    public void write(Topic topic, List<Statement> statements) {
        var _ = commit(topic, connection -> Catalog.runAll(connection, statements));
    }

    /** Returns whether the statement matched any row. */
    public boolean writeIfMatched(Topic topic, Statement statement) {
        return commit(topic, statement::run);
    }

    private boolean commit(Topic topic, Catalog.Work<Boolean> work) {
        if (!catalog.isShared()) {
            boolean result = catalog.transact(work);
            reload(topic);
            return result;
        }
        // The row's lock makes notifications arrive in the order of their revisions.
        var announce = Statement.of(
                "WITH next AS (UPDATE fleet SET revision = revision + 1 RETURNING revision)"
                        + " SELECT revision, pg_notify(?, ? || ' ' || revision) FROM next",
                ChangeListener.CHANNEL,
                topic.name());
        record Committed(boolean result, long revision) {}
        Committed committed = catalog.transact(connection -> new Committed(
                work.on(connection),
                announce.query(connection, row -> row.getLong(1)).getFirst()));
        try {
            reload(topic);
            awaitOthers(committed.revision());
        } catch (FirepitException e) {
            // The change is committed, and each host reloads everything when its connection is back.
            PeriodicJob.logFailure("announcing a change", e);
        }
        return committed.result();
    }

    private void awaitOthers(long revision) {
        var behind = Statement.of(
                "SELECT 1 FROM responsive_hosts WHERE id <> ? AND revision < ? LIMIT 1", catalog.host(), revision);
        long deadline = System.nanoTime() + ACKNOWLEDGE_TIMEOUT.toNanos();
        while (catalog.exists(behind) && System.nanoTime() < deadline) {
            LockSupport.parkNanos(POLL_INTERVAL.toNanos());
        }
    }
}
