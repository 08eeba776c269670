package dev.firepit.lab;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/**
 * Holds a server's SQLite catalog locked, as another process might. For up to five seconds the server's writes wait,
 * and then run in the order of their arrival. Reads continue, so a test can widen the gap between a check and its
 * write.
 */
public final class CatalogLock implements AutoCloseable {
    private final Connection connection;

    public CatalogLock(LabServer server) throws SQLException {
        connection =
                DriverManager.getConnection("jdbc:sqlite:" + server.dataDir().resolve("catalog.db"));
        try (var statement = connection.createStatement()) {
            statement.execute("PRAGMA busy_timeout = " + Deadlines.STEP.toMillis());
            statement.execute("BEGIN EXCLUSIVE");
        }
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }
}
