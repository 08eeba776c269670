package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.base.error.ErrorCode.CATALOG_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;
import static java.util.Objects.requireNonNullElseGet;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Catalog.Work;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import io.agroal.api.AgroalDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;

/**
 * The catalog engine for a fleet. A write that reports a failure has not happened, even if the connection broke during
 * the commit: each transaction stores a token in {@code receipts}, which shows afterwards whether it was committed.
 */
final class Postgres implements Catalog.Engine {
    private static final int MAX_ATTEMPTS = 3;

    /** A failure that took longer was a timeout, which another try would only repeat. */
    private static final Duration RETRY_WINDOW = Duration.ofSeconds(3);

    private static final Duration RETRY_DELAY = Duration.ofMillis(500);
    private static final String DEADLOCK = "40P01";
    private static final String LOCK_TIMEOUT = "55P03";
    private static final String DUPLICATE = "23505";
    private static final String RECEIPT =
            "INSERT INTO receipts (writer, token) VALUES (?, ?) ON CONFLICT (writer) DO UPDATE SET token = ";

    private final AgroalDataSource pool;
    private final DatabaseUrl url;
    private final String host;
    private final Deque<String> idleWriters = new ConcurrentLinkedDeque<>();
    private final AtomicInteger writers = new AtomicInteger();

    Postgres(AgroalDataSource pool, DatabaseUrl url, String host) {
        this.pool = pool;
        this.url = url;
        this.host = host;
        // A pool that may stay empty makes no new connection for those who wait while it drops its last.
        pool.getConfiguration().connectionPoolConfiguration().setMinSize(1);
    }

    private interface ConnectionSource {
        Connection open() throws SQLException;
    }

    private interface Attempt<T> {
        T run(ConnectionSource source) throws SQLException;
    }

    /**
     * Defers the thread's interrupt until it is closed. An interrupt would close a virtual thread's socket, which would
     * look like an outage.
     */
    private static final class DeferredInterrupt implements AutoCloseable {
        private boolean held;

        void hold() {
            held |= Thread.interrupted();
        }

        @Override
        public void close() {
            if (held) {
                Thread.currentThread().interrupt();
            }
        }
    }

    @Override
    public <T> T read(Work<T> work) {
        return withRetries(source -> withConnection(source, work));
    }

    @Override
    public <T> T write(Work<T> work) {
        String writer = requireNonNullElseGet(idleWriters.poll(), () -> host + "/" + writers.incrementAndGet());
        try {
            return withRetries(source -> commit(source, writer, work));
        } finally {
            idleWriters.push(writer);
        }
    }

    private static <T> T withConnection(ConnectionSource source, Work<T> work) throws SQLException {
        try (var connection = source.open()) {
            return work.on(connection);
        }
    }

    private <T> T withRetries(Attempt<T> attempt) {
        long began = System.nanoTime();
        ConnectionSource source = pool::getConnection;
        try (var interrupt = new DeferredInterrupt()) {
            for (int tries = 1; ; tries++) {
                interrupt.hold();
                try {
                    return attempt.run(source);
                } catch (SQLException e) {
                    if (isOutage(e)) {
                        // After a restart of PostgreSQL the pool's other connections are dead too. The pool drops them
                        // asynchronously, so the retry uses a connection from outside it.
                        pool.flush(AgroalDataSource.FlushMode.GRACEFUL);
                        source = url::connect;
                    }
                    boolean retryable = isOutage(e) || DEADLOCK.equals(e.getSQLState());
                    if (!retryable || tries == MAX_ATTEMPTS || System.nanoTime() - began > RETRY_WINDOW.toNanos()) {
                        throw failure(url, e);
                    }
                }
            }
        }
    }

    private <T> T commit(ConnectionSource source, String writer, Work<T> work) throws SQLException {
        String token = Ids.ofRequest();
        var inDoubt = new ArrayList<T>();
        try {
            return withConnection(
                    source,
                    connection -> Catalog.commit(connection, _ -> {
                        Statement.of(RECEIPT + "excluded.token", writer, token).run(connection);
                        inDoubt.add(work.on(connection));
                        return inDoubt.getFirst();
                    }));
        } catch (SQLException e) {
            if (!inDoubt.isEmpty() && lastToken(writer).equals(token)) {
                return inDoubt.getFirst();
            }
            throw e;
        }
    }

    /**
     * Returns the token of the writer's last committed transaction. It retries for as long as PostgreSQL is
     * unavailable, because on a failure the caller would destroy resources that the catalog may now refer to.
     */
    private String lastToken(String writer) {
        // This is a write to the same row, so it waits for the transaction in doubt to end.
        var select = Statement.of(RECEIPT + "receipts.token RETURNING token", writer, "");
        try (var interrupt = new DeferredInterrupt()) {
            while (true) {
                interrupt.hold();
                try {
                    return withConnection(
                                    pool::getConnection,
                                    connection -> select.query(connection, row -> row.getString(1)))
                            .getFirst();
                } catch (SQLException e) {
                    LockSupport.parkNanos(RETRY_DELAY.toNanos());
                }
            }
        }
    }

    /**
     * A missing SQL state means that the pool timed out. The listed states mean a broken connection, a shutdown, too
     * many clients or a standby.
     */
    private static boolean isOutage(SQLException failure) {
        return failure.getSQLState() == null || failure.getSQLState().matches("08...|57P0.|53300|25P03|25006");
    }

    static String reasonOf(SQLException failure) {
        return String.valueOf(failure.getMessage()).lines().findFirst().orElse("");
    }

    static FirepitException failure(DatabaseUrl url, SQLException cause) {
        String reason = reasonOf(cause);
        if (isOutage(cause)) {
            return new FirepitException(
                    CATALOG_UNAVAILABLE,
                    "PostgreSQL at %s doesn't answer (%s); try again once it is back".formatted(url, reason),
                    cause);
        }
        return switch (String.valueOf(cause.getSQLState())) {
            case DEADLOCK, LOCK_TIMEOUT ->
                new FirepitException(CATALOG_BUSY, "another host holds a lock in the catalog; try again", cause);
            case DUPLICATE -> new FirepitException(NAME_TAKEN, "another request has just made one of that name", cause);
            default -> new FirepitException(HOST_FAULT, "PostgreSQL at %s refused: %s".formatted(url, reason), cause);
        };
    }
}
