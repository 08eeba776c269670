package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Work;
import dev.firepit.error.Undo;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A connection to PostgreSQL for one thread alone, which is made again after any failure. */
final class Line implements AutoCloseable {
    private final DatabaseUrl url;
    private final Duration patience;
    private @Nullable Connection connection;

    Line(DatabaseUrl url, Duration patience) {
        this.url = url;
        this.patience = patience;
    }

    boolean isOpen() {
        return connection != null;
    }

    <T> T use(Work<T> work) {
        try (var undo = new Undo()) {
            undo.add(this::close);
            if (connection == null) {
                connection = url.connect(patience);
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
            // It is given up either way.
        }
    }
}
