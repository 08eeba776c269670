package dev.firepit.base.catalog.tenant;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The table {@code api_keys}. */
@Singleton
public final class KeyTable {
    public record Row(
            String id,
            TenantId tenant,
            String name,
            String scope,
            String digest,
            String ending,
            @Nullable String network,
            Instant createdAt,
            @Nullable Instant expiresAt,
            @Nullable Instant revokedAt) {}

    private final Catalog catalog;
    private final ChangeNotifier changes;

    KeyTable(Catalog catalog, ChangeNotifier changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    public List<Row> all() {
        return catalog.query(
                Statement.of("SELECT * FROM api_keys"),
                row -> new Row(
                        row.getString("id"),
                        TenantId.read(row),
                        row.getString("name"),
                        row.getString("scope"),
                        row.getString("digest"),
                        row.getString("ending"),
                        row.getString("network"),
                        Instant.ofEpochMilli(row.getLong("created_at")),
                        Columns.time(row, "expires_at"),
                        Columns.time(row, "revoked_at")));
    }

    public void insert(Row row) {
        changes.write(
                ChangeNotifier.Topic.ACCESS,
                new Insert("api_keys")
                        .set("id", row.id)
                        .set("tenant", row.tenant)
                        .set("name", row.name)
                        .set("scope", row.scope)
                        .set("digest", row.digest)
                        .set("ending", row.ending)
                        .set("network", row.network)
                        .set("created_at", Columns.millis(row.createdAt))
                        .set("expires_at", Columns.millis(row.expiresAt))
                        .statement());
    }

    /** Reads the key's network policy from the database, because another host may have changed it a moment ago. */
    public @Nullable String network(String id) {
        var select = Statement.of("SELECT network FROM api_keys WHERE id = ? AND network IS NOT NULL", id);
        return catalog.query(select, row -> row.getString(1)).stream()
                .findFirst()
                .orElse(null);
    }

    /** Returns false, and changes nothing, if the key is gone or its policy isn't the expected one. */
    public boolean compareAndSetNetwork(String id, @Nullable String expected, @Nullable String network) {
        return changes.writeIfMatched(
                ChangeNotifier.Topic.ACCESS,
                Statement.of(
                        "UPDATE api_keys SET network = ? WHERE id = ? AND COALESCE(network, '') = ?",
                        network,
                        id,
                        requireNonNullElse(expected, "")));
    }

    public void revoke(String id, Instant time) {
        changes.write(
                ChangeNotifier.Topic.ACCESS,
                Statement.of("UPDATE api_keys SET revoked_at = ? WHERE id = ?", time.toEpochMilli(), id));
    }

    public void delete(String id) {
        changes.write(ChangeNotifier.Topic.ACCESS, Statement.of("DELETE FROM api_keys WHERE id = ?", id));
    }

    /** The digests of the keys that a fleet's hosts have from their settings. */
    public List<String> hostKeyDigests() {
        return catalog.isShared()
                ? catalog.query(Statement.of("SELECT DISTINCT key_digest FROM hosts"), row -> row.getString(1))
                : List.of();
    }
}
