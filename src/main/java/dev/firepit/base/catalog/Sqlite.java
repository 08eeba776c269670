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

/** A single host's database. */
public final class Sqlite implements Catalog.Engine {
    public static final int BUSY_MILLIS = 10_000;

    private final DataSource source;

    /** SQLite has one writer, and makes the others sleep and retry; a queue is fairer and quicker. */
    private final ReentrantLock writing = new ReentrantLock(true);

    private final ExternalLockBackoff foreignLock = new ExternalLockBackoff();
    private volatile BooleanSupplier makeRoom = () -> false;

    Sqlite(DataSource source) {
        this.source = source;
    }

    static String url(Path file) {
        return "jdbc:sqlite:" + file.toUri() + "?journal_mode=WAL&synchronous=FULL&foreign_keys=on&busy_timeout="
                + BUSY_MILLIS;
    }

    void whenFull(BooleanSupplier step) {
        makeRoom = step;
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
        writing.lock();
        try {
            while (true) {
                try {
                    T result = transact(work);
                    foreignLock.noteReleased();
                    return result;
                } catch (SQLException e) {
                    boolean again = isBusy(e) ? foreignLock.awaitRetry() : isFull(e) && makeRoom.getAsBoolean();
                    if (!again) {
                        throw failure("write", e);
                    }
                }
            }
        } finally {
            writing.unlock();
        }
    }

    private <T> T transact(Work<T> work) throws SQLException {
        try (var connection = source.getConnection()) {
            // SQLite's own wait would hold one of the few threads that carry all virtual ones.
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

    /** The index of SQLite's log grows in a file of its own, and has its own code. */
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
