package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Work;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * One SQLite transaction that several writers share, so that one sync of the log serves them all. Each writer's work runs
 * on its own thread, within a savepoint, so a refusal undoes only that work. Any error of the database undoes the whole
 * group. The caller must hold the catalog's write lock, except for {@link #awaitCommit}.
 */
final class GroupCommit {
    /** Bounds how long the first writer waits for the others. */
    private static final int MAX_WRITERS = 128;

    /** Gives the group's connection back. */
    interface Release {
        void run() throws SQLException;
    }

    private final Connection connection;
    private final Release release;
    private final CompletableFuture<Boolean> committed = new CompletableFuture<>();
    private int writers;
    private boolean broken;

    GroupCommit(Connection connection, Release release) {
        this.connection = connection;
        this.release = release;
    }

    /**
     * Runs the work, and returns what gives its result or throws its refusal. Both may rest on what the earlier writers
     * did, so they count only if the group is committed.
     */
    <T> Supplier<T> add(Work<T> work) {
        writers++;
        broken = true;
        try {
            connection.setAutoCommit(false);
            execute("SAVEPOINT writer");
            Supplier<T> outcome = runOrUndo(work);
            execute("RELEASE writer");
            broken = false;
            return outcome;
        } catch (SQLException e) {
            return () -> {
                throw new IllegalStateException("a group with a failed statement was committed", e);
            };
        }
    }

    private <T> Supplier<T> runOrUndo(Work<T> work) throws SQLException {
        try {
            T result = work.on(connection);
            return () -> result;
        } catch (RuntimeException refusal) {
            execute("ROLLBACK TO writer");
            return () -> {
                throw refusal;
            };
        }
    }

    private void execute(String sql) throws SQLException {
        try (var statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    boolean takesMore() {
        return !broken && writers < MAX_WRITERS;
    }

    /** Commits the group or undoes it, and tells its writers which. */
    void finish() {
        boolean durable = false;
        try {
            try {
                durable = !broken && tryCommit();
                if (!durable) {
                    connection.rollback();
                }
            } finally {
                release.run();
            }
        } catch (SQLException e) {
            // The database has rolled back by itself, as SQLite does on a full disk.
        } finally {
            committed.complete(durable);
        }
    }

    private boolean tryCommit() {
        try {
            connection.commit();
            return true;
        } catch (SQLException e) {
            // Each writer tries again alone, and reports the error if it meets it too.
            return false;
        }
    }

    /** Returns false if the group was undone. The wait is short, and an interrupt doesn't end it. */
    boolean awaitCommit() {
        return committed.join();
    }
}
