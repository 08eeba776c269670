package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.error.FirepitException;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** The table {@code preview_links}. An expired row stays until its sandbox gets another link, or is deleted. */
@Singleton
public final class PreviewLinkTable {
    public record Row(String id, String sandbox, int port, Instant createdAt, Instant expiresAt) {}

    private final Catalog catalog;

    PreviewLinkTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Returns false if the sandbox already has {@code max} links that haven't expired. */
    public boolean insert(Row link, int max, Supplier<FirepitException> noSandbox) {
        // This changes nothing, but its lock on the row keeps the count below exact.
        Statement lock = Statement.of("UPDATE sandboxes SET epoch = epoch WHERE id = ?", link.sandbox)
                .orElse(noSandbox);
        var expire = Statement.of(
                "DELETE FROM preview_links WHERE sandbox = ? AND expires_at <= ?",
                link.sandbox,
                link.createdAt.toEpochMilli());
        var isFull =
                Statement.of("SELECT 1 FROM preview_links WHERE sandbox = ? LIMIT 1 OFFSET ?", link.sandbox, max - 1);
        Statement insert = new Insert("preview_links")
                .set("id", link.id)
                .set("sandbox", link.sandbox)
                .set("port", link.port)
                .set("created_at", link.createdAt.toEpochMilli())
                .set("expires_at", link.expiresAt.toEpochMilli())
                .statement();
        return catalog.transact(connection ->
                Catalog.runAll(connection, List.of(lock, expire)) && !isFull.run(connection) && insert.run(connection));
    }

    public Optional<Row> find(String id) {
        return catalog
                .query(Statement.of("SELECT * FROM preview_links WHERE id = ?", id), PreviewLinkTable::read)
                .stream()
                .findFirst();
    }

    /** The sandbox's links that haven't expired, oldest first. */
    public List<Row> validFor(String sandbox) {
        return catalog.query(
                Statement.of(
                        "SELECT * FROM preview_links WHERE sandbox = ? AND expires_at > ? ORDER BY id",
                        sandbox,
                        System.currentTimeMillis()),
                PreviewLinkTable::read);
    }

    /** Returns whether the sandbox had that link. */
    public boolean delete(String sandbox, String id) {
        return catalog.write(Statement.of("DELETE FROM preview_links WHERE sandbox = ? AND id = ?", sandbox, id));
    }

    private static Row read(ResultSet row) throws SQLException {
        return new Row(
                row.getString("id"),
                row.getString("sandbox"),
                row.getInt("port"),
                Instant.ofEpochMilli(row.getLong("created_at")),
                Instant.ofEpochMilli(row.getLong("expires_at")));
    }
}
