package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.error.FirepitException;
import io.agroal.api.AgroalDataSource;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.flywaydb.core.Flyway;
import org.flywaydb.core.api.FlywayException;
import org.jspecify.annotations.Nullable;

/** Runs the tables' statements, on SQLite or on a fleet's PostgreSQL. A write that has returned is on the disk. */
public final class Catalog {
    /** The host id that is stored with every sandbox when the installation is a single host. */
    public static final String SINGLE_HOST_ID = "local";

    private static final int FETCH_SIZE = 1000;

    public interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }

    /** Database work on one connection. It may be run again if the previous attempt had no effect. */
    public interface Work<T> {
        T on(Connection connection) throws SQLException;
    }

    /** Runs reads and transactions on one kind of database. */
    interface Engine {
        <T> T read(Work<T> work);

        <T> T write(Work<T> work);
    }

    /**
     * An SQL statement with its bound values.
     *
     * @param ifNone the exception to throw if the statement matches no row, which rolls back the whole transaction
     */
    public record Statement(
            String sql,
            List<@Nullable Object> values,
            @Nullable Supplier<FirepitException> ifNone) {
        public static Statement of(String sql, @Nullable Object... values) {
            var list = new ArrayList<@Nullable Object>();
            for (Object value : values) {
                list.add(value);
            }
            return new Statement(sql, list, null);
        }

        public Statement orElse(Supplier<FirepitException> refusal) {
            return new Statement(sql, values, refusal);
        }

        /** Runs the statement, and returns whether it matched any row. */
        public boolean run(Connection connection) throws SQLException {
            try (var prepared = prepare(connection)) {
                boolean any = prepared.execute() ? prepared.getResultSet().next() : prepared.getUpdateCount() > 0;
                if (!any && ifNone != null) {
                    throw ifNone.get();
                }
                return any;
            }
        }

        public <T> List<T> query(Connection connection, RowReader<T> reader) throws SQLException {
            try (var prepared = prepare(connection);
                    var rows = prepared.executeQuery()) {
                var found = new ArrayList<T>();
                while (rows.next()) {
                    found.add(reader.read(rows));
                }
                return found;
            }
        }

        private PreparedStatement prepare(Connection connection) throws SQLException {
            PreparedStatement prepared = connection.prepareStatement(sql);
            for (int i = 0; i < values.size(); i++) {
                prepared.setObject(i + 1, bound(values.get(i)));
            }
            return prepared;
        }

        /** PostgreSQL's text has no NUL, which a guest's console or a client's URL may hold. */
        private static @Nullable Object bound(@Nullable Object value) {
            Object plain = value instanceof TenantId tenant ? tenant.value() : value;
            return plain instanceof String text ? text.replace('\0', '\uFFFD') : plain;
        }
    }

    private final Engine engine;
    private final Flyway flyway;
    private final String host;
    private final List<Runnable> writeListeners = new CopyOnWriteArrayList<>();

    /** Opens a single host's catalog on SQLite. */
    public Catalog(DataSource sqlite, Flyway flyway) {
        this(new Sqlite(sqlite), flyway, SINGLE_HOST_ID);
    }

    private Catalog(Engine engine, Flyway flyway, String host) {
        this.engine = engine;
        this.flyway = flyway;
        this.host = host;
    }

    /** Opens a fleet's catalog on PostgreSQL, on behalf of this host. */
    public static Catalog shared(AgroalDataSource pool, Flyway flyway, DatabaseUrl url, String host) {
        return new Catalog(new Postgres(pool, url, host), flyway, host);
    }

    public static String url(Path file) {
        return Sqlite.url(file);
    }

    public boolean isShared() {
        return engine instanceof Postgres;
    }

    /** This host's id. */
    public String host() {
        return host;
    }

    /** Whether the catalog exists and has migrations pending. */
    public boolean isOutdated() {
        var migrations = withFlyway(flyway::info);
        return migrations.current() != null && migrations.pending().length > 0;
    }

    public void migrate() {
        var _ = withFlyway(flyway::migrate);
    }

    /** Writes a consistent copy into an empty file. */
    public void copyTo(Path file) {
        var _ = engine.read(Statement.of("VACUUM INTO ?", file.toString())::run);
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

    public <T> List<T> query(Statement statement, RowReader<T> reader) {
        return engine.read(connection -> statement.query(connection, reader));
    }

    /** Like {@link #query}, for more rows than fit in memory. If the read is repeated, it begins with a new result. */
    public <T, R> R collect(Statement statement, RowReader<T> reader, Supplier<R> start, BiConsumer<R, T> step) {
        // PostgreSQL's driver fetches rows in parts only within a transaction.
        return engine.read(connection -> commit(connection, _ -> {
            R result = start.get();
            try (var prepared = statement.prepare(connection)) {
                prepared.setFetchSize(FETCH_SIZE);
                try (var rows = prepared.executeQuery()) {
                    for (long count = 1; rows.next(); count++) {
                        step.accept(result, reader.read(rows));
                        if (count % FETCH_SIZE == 0) {
                            // SQLite never blocks here, so this thread would keep one of the few carrier threads.
                            LockSupport.parkNanos(1);
                        }
                    }
                }
            }
            return result;
        }));
    }

    public boolean exists(Statement statement) {
        return engine.read(statement::run);
    }

    /** Runs the statement, and returns whether it matched any row. */
    public boolean write(Statement statement) {
        return transact(statement::run);
    }

    /** Runs all the statements or none. */
    public void write(List<Statement> statements) {
        var _ = transact(connection -> runAll(connection, statements));
    }

    public static boolean runAll(Connection connection, List<Statement> statements) throws SQLException {
        for (Statement statement : statements) {
            statement.run(connection);
        }
        return true;
    }

    /**
     * Like {@link #write}, but fails if the fleet has declared this host lost. It locks the host's row, so the host
     * can't be declared lost during the write.
     */
    public void writeAsOwner(List<Statement> statements) {
        var _ = transactAsOwner(connection -> runAll(connection, statements));
    }

    public <T> T transactAsOwner(Work<T> work) {
        return transact(connection -> {
            if (isShared()) {
                Statement.of("SELECT 1 FROM hosts WHERE id = ? AND NOT lost FOR KEY SHARE", host)
                        .orElse(Lease::expiredError)
                        .run(connection);
            }
            return work.on(connection);
        });
    }

    public <T> T transact(Work<T> work) {
        T result = engine.write(work);
        writeListeners.forEach(Runnable::run);
        return result;
    }

    /** For a routine write that adds no event. It doesn't wake those who listen for writes. */
    public void writeQuietly(List<Statement> statements) {
        var _ = engine.write(connection -> runAll(connection, statements));
    }

    /** Runs the listener after each of this host's commits. It must be quick and not block. */
    public void afterEachWrite(Runnable listener) {
        writeListeners.add(listener);
    }

    /** Sets the handler for a full disk. If it returns true, meaning that it freed space, the write is tried again. */
    public void onDiskFull(BooleanSupplier step) {
        if (engine instanceof Sqlite sqlite) {
            sqlite.onDiskFull(step);
        }
    }

    /**
     * Runs a write, but skips it if the catalog is locked. Use it for a flush before a read that can do with what was
     * written earlier.
     */
    public static void skipIfLocked(Runnable write) {
        try {
            write.run();
        } catch (FirepitException e) {
            if (e.code() != CATALOG_BUSY) {
                throw e;
            }
        }
    }

    /**
     * Fails as a write would while the catalog is locked or unavailable. It changes no page, so it doesn't wait for the
     * disk.
     */
    public void requireUnlocked() {
        var nothing = Statement.of("DELETE FROM sandboxes WHERE 1 = 0");
        var _ = isShared() ? exists(nothing) : write(nothing);
    }

    /** Runs the work in a transaction, which is rolled back if the work fails. */
    static <T> T commit(Connection connection, Work<T> work) throws SQLException {
        try {
            connection.setAutoCommit(false);
            T result = work.on(connection);
            connection.commit();
            return result;
        } catch (SQLException | RuntimeException | Error e) {
            try {
                connection.rollback();
            } catch (SQLException gone) {
                // The database has rolled back by itself, as SQLite does on a full disk.
                e.addSuppressed(gone);
            }
            throw e;
        }
    }
}
