package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.STORE_FULL;

import dev.firepit.base.catalog.Catalog.Work;
import dev.firepit.base.error.FirepitException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import javax.sql.DataSource;

/** The catalog engine for a single host. */
public final class Sqlite implements Catalog.Engine {
    public static final int BUSY_MILLIS = 10_000;

    private final DataSource source;

    /** SQLite has one writer, and makes the others sleep and retry; a queue is fairer and quicker. */
    private final ReentrantLock writeLock = new ReentrantLock(true);

    private final ExternalLockBackoff externalLock = new ExternalLockBackoff();
    private volatile BooleanSupplier diskFullHandler = () -> false;

    Sqlite(DataSource source) {
        this.source = source;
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
        writeLock.lock();
        try {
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
        } finally {
            writeLock.unlock();
        }
    }

    private <T> T transact(Work<T> work) throws SQLException {
        try (var connection = source.getConnection()) {
            // SQLite's own busy wait would block one of the few carrier threads of the virtual threads.
            setBusyTimeout(connection, 0);
            try {
                return Catalog.commit(connection, work);
            } finally {
                setBusyTimeout(connection, BUSY_MILLIS);
            }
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
