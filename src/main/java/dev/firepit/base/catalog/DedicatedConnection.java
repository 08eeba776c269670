package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Work;
import dev.firepit.base.error.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A connection to PostgreSQL outside the pool, for use by one thread. It is opened again after any failure. */
public final class DedicatedConnection implements AutoCloseable {
    private final DatabaseUrl url;
    private final Duration timeout;
    private @Nullable Connection connection;

    public DedicatedConnection(DatabaseUrl url, Duration timeout) {
        this.url = url;
        this.timeout = timeout;
    }

    public boolean isOpen() {
        return connection != null;
    }

    public <T> T use(Work<T> work) {
        try (var undo = new Undo()) {
            undo.add(this::close);
            if (connection == null) {
                connection = url.connect(timeout);
            }
            T result = work.on(connection);
            undo.dismiss();
            return result;
        } catch (SQLException e) {
            throw Postgres.failure(url, e);
        }
    }

    @Override
    public void close() {
        try (var _ = connection) {
            connection = null;
        } catch (SQLException e) {
            // The connection is discarded either way.
        }
    }
}
