package dev.firepit.base.catalog.maintenance;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.catalog.SnapshotReferences;
import dev.firepit.base.catalog.Sqlite;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteConnection;
import org.sqlite.SQLiteErrorCode;

/**
 * Reads a consistent view of the catalog, whether or not a server is running, and without ever blocking one. It does
 * not need Quarkus.
 */
public final class CatalogReader implements AutoCloseable {

    private final Path file;
    private final SQLiteConnection connection;

    /**
     * Opens the file read-only.
     *
     * @param parameters the query parameters of the SQLite URI
     */
    CatalogReader(Path file, String parameters) {
        this.file = file;
        var config = new SQLiteConfig();
        config.setReadOnly(true);
        config.setBusyTimeout(Sqlite.BUSY_MILLIS);
        try {
            connection = (SQLiteConnection) config.createConnection("jdbc:sqlite:" + file.toUri() + "?" + parameters);
            // The view is fixed when the first query runs.
            connection.setAutoCommit(false);
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    public static CatalogReader of(DataFolder data) {
        return new CatalogReader(new CatalogUpgrade(data).effectiveCatalog(), "mode=ro");
    }

    public Set<String> snapshots() {
        return Set.copyOf(column(SnapshotReferences.ALL));
    }

    public Set<String> machines() {
        return Set.copyOf(column("SELECT machine FROM sandboxes WHERE machine IS NOT NULL"));
    }

    /** The ids of the volumes in {@code volumes.dir}, or of those in the store. An older catalog has none. */
    public List<String> volumes(boolean shared) {
        return column("SELECT name FROM sqlite_schema WHERE name = 'volumes'").isEmpty()
                ? List.of()
                : column("SELECT id FROM volumes WHERE host IS %s NULL ORDER BY id".formatted(shared ? "" : "NOT"));
    }

    /** Whether the catalog holds nothing that a user created. */
    public boolean isUnused() {
        if (!volumes(false).isEmpty() || !volumes(true).isEmpty()) {
            return false;
        }
        return migrations().isEmpty()
                || Stream.of(
                                "sandboxes",
                                "checkpoints",
                                "builds",
                                "secrets",
                                "api_keys",
                                "tenants WHERE id <> 'default'")
                        .allMatch(rows ->
                                column("SELECT 1 FROM " + rows + " LIMIT 1").isEmpty());
    }

    /** The file names of the migrations that made it. */
    public List<String> migrations() {
        if (column("SELECT name FROM sqlite_schema WHERE name = 'flyway_schema_history'")
                .isEmpty()) {
            return List.of();
        }
        return column("SELECT script FROM flyway_schema_history ORDER BY installed_rank").stream()
                .map(script -> script.substring(script.lastIndexOf('/') + 1))
                .toList();
    }

    /**
     * Copies the view with SQLite's backup API. {@code VACUUM INTO} would copy a later state, and would move pages that
     * two backups could otherwise share.
     */
    public void copyTo(Path copy) {
        try {
            int result = connection.getDatabase().backup("main", copy.toString(), null);
            if (result != SQLiteErrorCode.SQLITE_OK.code) {
                throw new SQLException(SQLiteErrorCode.getErrorCode(result).message);
            }
        } catch (SQLException e) {
            throw new FirepitException(
                    HOST_FAULT, "couldn't copy the catalog to %s: %s".formatted(copy, e.getMessage()), e);
        }
        try (var reader = new CatalogReader(copy, "immutable=1")) {
            String checkResult = reader.column("PRAGMA quick_check(1)").getFirst();
            if (!checkResult.equals("ok")) {
                throw failure(new SQLException(checkResult.replace('\n', ' ')));
            }
        }
    }

    private List<String> column(String sql) {
        try (var query = connection.prepareStatement(sql);
                var rows = query.executeQuery()) {
            var values = new ArrayList<String>();
            while (rows.next()) {
                values.add(rows.getString(1));
            }
            return values;
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    private FirepitException failure(SQLException cause) {
        String remedy = String.valueOf(cause.getMessage()).contains("no such ")
                ? "if an older Firepit wrote it, start the server once to upgrade it"
                : "if it is damaged, restore a backup";
        return new FirepitException(
                HOST_FAULT, "couldn't read the catalog %s: %s; %s".formatted(file, cause.getMessage(), remedy), cause);
    }

    @Override
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            throw failure(e);
        }
    }
}
