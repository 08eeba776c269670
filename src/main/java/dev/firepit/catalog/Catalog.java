package dev.firepit.catalog;

import static dev.firepit.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.error.ErrorCode.HOST_FAULT;
import static dev.firepit.error.ErrorCode.STORE_FULL;

import dev.firepit.error.FirepitException;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.jspecify.annotations.Nullable;

/** Runs the tables' statements. A write that has returned is on the disk. */
@Singleton
public final class Catalog {
    /** Every sandbox carries its host, and a single installation has one. */
    static final String HOST = "local";

    static final int BUSY_MILLIS = 10_000;

    interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    record Statement(String sql, List<@Nullable Object> values) {
        static Statement of(String sql, @Nullable Object... values) {
            var list = new ArrayList<@Nullable Object>();
            for (Object value : values) {
                list.add(value);
            }
            return new Statement(sql, list);
        }

        private PreparedStatement prepare(Connection connection) throws SQLException {
            PreparedStatement prepared = connection.prepareStatement(sql);
            for (int i = 0; i < values.size(); i++) {
                prepared.setObject(i + 1, values.get(i) instanceof TenantId tenant ? tenant.value() : values.get(i));
            }
            return prepared;
        }
    }

    private final DataSource source;
    private final Flyway flyway;

    /** SQLite has one writer, and makes the others sleep and retry; a queue is fairer and quicker. */
    private final ReentrantLock writing = new ReentrantLock(true);

    private final ForeignLock foreignLock = new ForeignLock();

    private volatile BooleanSupplier makeRoom = () -> false;

    Catalog(DataSource source, Flyway flyway) {
        this.source = source;
        this.flyway = flyway;
    }

    public static String url(Path file) {
        return "jdbc:sqlite:" + file.toUri() + "?journal_mode=WAL&synchronous=FULL&foreign_keys=on&busy_timeout="
                + BUSY_MILLIS;
    }

    /** Whether it has tables, and older ones than this version's. */
    boolean isOutdated() {
        var migrations = withFlyway(flyway::info);
        return migrations.current() != null && migrations.pending().length > 0;
    }

    void migrate() {
        var _ = withFlyway(flyway::migrate);
    }

    /** Writes a consistent copy into an empty file. */
    void copyTo(Path file) {
        try (var connection = source.getConnection();
                var vacuum = Statement.of("VACUUM INTO ?", file.toString()).prepare(connection)) {
            vacuum.execute();
        } catch (SQLException e) {
            throw failure("copy", e);
        }
    }

    private static <T> T withFlyway(Supplier<T> step) {
        try {
            return step.get();
        } catch (FlywayException e) {
            String reason = String.valueOf(e.getMessage()).strip().replaceAll("\\s+", " ");
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't open the catalog, which may be damaged or from a newer Firepit: " + reason,
                    e);
        }
    }

    <T> List<T> query(Statement statement, RowReader<T> reader) {
        try (var connection = source.getConnection();
                var prepared = statement.prepare(connection);
                var rows = prepared.executeQuery()) {
            var found = new ArrayList<T>();
            while (rows.next()) {
                found.add(reader.read(rows));
            }
            return found;
        } catch (SQLException e) {
            throw failure("read", e);
        }
    }

    void write(Statement statement) {
        write(List.of(statement));
    }

    /** The step returns whether it has made room, and the write is then tried again. */
    public void whenFull(BooleanSupplier step) {
        makeRoom = step;
    }

    /** Runs all the statements or none. */
    void write(List<Statement> statements) {
        writing.lock();
        try {
            while (true) {
                try {
                    transact(statements);
                    foreignLock.noteReleased();
                    return;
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

    /** For a write that can wait, before a read that need not: what was written earlier is there all the same. */
    public static void unlessLocked(Runnable write) {
        try {
            write.run();
        } catch (FirepitException e) {
            if (e.code() != CATALOG_BUSY) {
                throw e;
            }
        }
    }

    /** Fails as a write would while the catalog is locked. It changes no page, and so waits for no disk. */
    void requireUnlocked() {
        write(Statement.of("DELETE FROM sandboxes WHERE 0"));
    }

    private void transact(List<Statement> statements) throws SQLException {
        try (var connection = source.getConnection()) {
            // SQLite's own wait would hold one of the few threads that carry all virtual ones.
            setBusyTimeout(connection, 0);
            try {
                connection.setAutoCommit(false);
                for (Statement statement : statements) {
                    try (var prepared = statement.prepare(connection)) {
                        prepared.executeUpdate();
                    }
                }
                connection.commit();
            } catch (SQLException e) {
                rollBack(connection, e);
                throw e;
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

    private static void rollBack(Connection connection, SQLException cause) {
        try {
            connection.rollback();
        } catch (SQLException e) {
            // SQLite rolls back by itself on some errors, such as a full disk.
            cause.addSuppressed(e);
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
