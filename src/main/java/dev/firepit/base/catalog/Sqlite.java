package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.STORE_FULL;

import dev.firepit.base.catalog.Catalog.Work;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** The catalog engine for a single host. Writers that queue up behind one commit share the next. */
public final class Sqlite implements Catalog.Engine {
    public static final int BUSY_MILLIS = 10_000;

    private static final WaitLimit MAX_WAIT =
            new WaitLimit(Duration.ofHours(1), CATALOG_BUSY, "check the catalog's disk, and restart the server");

    private final DataSource source;
    private final WaitLimit limit;

    /** SQLite has one writer, and makes the others sleep and retry; a queue is fairer and quicker. */
    private final ReentrantLock writeLock = new ReentrantLock(true);

    private final ExternalLockBackoff externalLock = new ExternalLockBackoff();
    private volatile BooleanSupplier diskFullHandler = () -> false;

    /** Guarded by the write lock. It is left open only if a writer is queued, which then joins or finishes it. */
    private @Nullable GroupCommit openGroup;

    Sqlite(DataSource source) {
        this(source, MAX_WAIT);
    }

    Sqlite(DataSource source, WaitLimit limit) {
        this.source = source;
        this.limit = limit;
    }

    static String url(Path file) {
        return "jdbc:sqlite:" + file.toUri() + "?journal_mode=WAL&synchronous=FULL&foreign_keys=on&busy_timeout="
                + BUSY_MILLIS;
    }

    void onDiskFull(BooleanSupplier step) {
        diskFullHandler = step;
    }

    @Override
    public <T> T read(Work<T> work) {
        try (var connection = source.getConnection()) {
            return work.on(connection);
        } catch (SQLException e) {
            throw failure("read", e);
        }
    }

    @Override
    public <T> T write(Work<T> work) {
        GroupCommit group;
        Supplier<T> outcome;
        lock();
        try {
            if (openGroup == null && !writeLock.hasQueuedThreads()) {
                return writeAlone(work);
            }
            group = openGroup != null ? openGroup : startGroup();
            openGroup = group;
            outcome = group.add(work);
        } finally {
            unlock();
        }
        if (group.awaitCommit()) {
            return outcome.get();
        }
        lock();
        try {
            finishGroup();
            return writeAlone(work);
        } finally {
            writeLock.unlock();
        }
    }

    private GroupCommit startGroup() {
        try {
            Connection connection = openForWriting();
            return new GroupCommit(connection, () -> release(connection));
        } catch (SQLException e) {
            throw failure("write", e);
        }
    }

    /** The second try is for a writer whose time ran out just as a group was left open for it. */
    private void lock() {
        if (!limit.tryLock(writeLock) && !writeLock.tryLock()) {
            throw limit.exceeded("an earlier write to the catalog");
        }
    }

    private void unlock() {
        boolean leftOpen = openGroup != null && openGroup.takesMore() && writeLock.hasQueuedThreads();
        try {
            if (!leftOpen) {
                finishGroup();
            }
        } finally {
            writeLock.unlock();
        }
        // The writer for which the group was left open may have timed out before the lock was free.
        if (leftOpen && !writeLock.hasQueuedThreads() && writeLock.tryLock()) {
            unlock();
        }
    }

    private void finishGroup() {
        GroupCommit group = openGroup;
        openGroup = null;
        if (group != null) {
            group.finish();
            if (group.awaitCommit()) {
                externalLock.reset();
            }
        }
    }

    private <T> T writeAlone(Work<T> work) {
        while (true) {
            try {
                T result = transact(work);
                externalLock.reset();
                return result;
            } catch (SQLException e) {
                boolean again = isBusy(e) ? externalLock.awaitRetry() : isFull(e) && diskFullHandler.getAsBoolean();
                if (!again) {
                    throw failure("write", e);
                }
            }
        }
    }

    private <T> T transact(Work<T> work) throws SQLException {
        Connection connection = openForWriting();
        try {
            return Catalog.commit(connection, work);
        } finally {
            release(connection);
        }
    }

    private Connection openForWriting() throws SQLException {
        Connection connection = source.getConnection();
        try {
            // SQLite's own busy wait would block one of the few carrier threads of the virtual threads.
            setBusyTimeout(connection, 0);
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }

    private static void release(Connection connection) throws SQLException {
        try (connection) {
            setBusyTimeout(connection, BUSY_MILLIS);
        }
    }

    private static void setBusyTimeout(Connection connection, int millis) throws SQLException {
        try (var pragma = connection.createStatement()) {
            pragma.execute("PRAGMA busy_timeout = " + millis);
        }
    }

    /** The index of the write-ahead log is a separate file, and a failure to grow it has a separate error code. */
    private static boolean isFull(SQLException failure) {
        String message = String.valueOf(failure.getMessage());
        return message.contains("SQLITE_FULL") || message.contains("SQLITE_IOERR_SHMSIZE");
    }

    private static boolean isBusy(SQLException failure) {
        return String.valueOf(failure.getMessage()).contains("SQLITE_BUSY");
    }

    private static FirepitException failure(String step, SQLException cause) {
        if (isBusy(cause)) {
            return new FirepitException(
                    CATALOG_BUSY,
                    "couldn't %s the catalog, which another process has locked; try again once that has let go"
                            .formatted(step),
                    cause);
        }
        return new FirepitException(
                isFull(cause) ? STORE_FULL : HOST_FAULT,
                "couldn't %s the catalog: %s".formatted(step, cause.getMessage()),
                cause);
    }
}
