package dev.firepit.base.catalog.egress;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.Ids;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The tables {@code secrets} and {@code reserved_secret_ids}. */
@Singleton
public final class SecretTable {
    /** Beyond this many reservations, a tenant's oldest ones are deleted. */
    public static final int MAX_RESERVED_IDS = 1000;

    /** The id of each secret, and of each grant, that was stored before every host knew of ids. */
    public static final String INITIAL_ID = "";

    public record Row(
            TenantId tenant,
            String name,
            String id,
            String binding,
            String placeholder,
            String sealedValue,
            int version,
            Map<String, String> labels,
            Instant createdAt,
            Instant updatedAt) {}

    private final Catalog catalog;
    private final ChangeNotifier changes;

    public SecretTable(Catalog catalog, ChangeNotifier changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    public List<Row> all() {
        return catalog.query(
                Statement.of("SELECT * FROM secrets "),
                row -> new Row(
                        TenantId.read(row),
                        row.getString("name"),
                        row.getString("id"),
                        row.getString("binding"),
                        row.getString("placeholder"),
                        row.getString("sealed_value"),
                        row.getInt("version"),
                        Columns.map(row, "labels"),
                        Instant.ofEpochMilli(row.getLong("created_at")),
                        Instant.ofEpochMilli(row.getLong("updated_at"))));
    }

    /**
     * Inserts or updates a secret. An existing secret keeps its id. A new one gets the id that is reserved for its
     * name. Without a reservation it gets the row's id if {@link #allHostsKnowIds}, and otherwise {@link #INITIAL_ID}.
     */
    public void put(Row row) {
        var upsert = Statement.of(
                """
                INSERT INTO secrets
                    (tenant, name, id, binding, placeholder, sealed_value, version, labels, created_at, updated_at)
                VALUES (?, ?, COALESCE((SELECT id FROM reserved_secret_ids WHERE tenant = ? AND name = ?), ?),
                    ?, ?, ?, ?, ?, ?, ?)
                ON CONFLICT (tenant, name) DO UPDATE SET
                    binding = excluded.binding, placeholder = excluded.placeholder, sealed_value = excluded.sealed_value,
                    version = excluded.version, labels = excluded.labels, created_at = excluded.created_at,
                    updated_at = excluded.updated_at
                """,
                row.tenant(),
                row.name(),
                row.tenant(),
                row.name(),
                allHostsKnowIds() ? row.id() : INITIAL_ID,
                row.binding(),
                row.placeholder(),
                row.sealedValue(),
                row.version(),
                Columns.json(row.labels()),
                Columns.millis(row.createdAt()),
                Columns.millis(row.updatedAt()));
        changes.write(ChangeNotifier.Topic.SECRETS, List.of(upsert, endReservation(row.tenant(), row.name())));
    }

    public void delete(TenantId tenant, String name) {
        changes.write(
                ChangeNotifier.Topic.SECRETS,
                List.of(
                        Statement.of("DELETE FROM secrets WHERE tenant = ? AND name = ?", tenant, name),
                        // A host that had not yet heard of the secret may have reserved its name.
                        endReservation(tenant, name)));
    }

    /** For each name, the id that its secret has, or that the next secret of that name will get. */
    public Map<String, String> reserveIds(TenantId tenant, Set<String> names) {
        boolean ownIds = allHostsKnowIds();
        return catalog.transact(connection -> {
            var ids = new HashMap<String, String>();
            for (String name : new TreeSet<>(names)) {
                new Insert("reserved_secret_ids")
                        .set("tenant", tenant)
                        .set("name", name)
                        .set("id", ownIds ? Ids.next() : INITIAL_ID)
                        .unlessPresent()
                        .run(connection);
                Statement.of("""
                        SELECT COALESCE(s.id, r.id) FROM reserved_secret_ids r
                        LEFT JOIN secrets s ON s.tenant = r.tenant AND s.name = r.name
                        WHERE r.tenant = ? AND r.name = ?
                        """, tenant, name)
                        .query(connection, row -> row.getString(1))
                        .forEach(id -> ids.put(name, id));
            }
            Statement.of("""
                    DELETE FROM reserved_secret_ids WHERE tenant = ? AND name NOT IN
                        (SELECT name FROM reserved_secret_ids WHERE tenant = ? ORDER BY id DESC LIMIT ?)
                    """, tenant, tenant, MAX_RESERVED_IDS).run(connection);
            return ids;
        });
    }

    /**
     * A host of the previous release drops the ids from each policy that it writes, which would revoke the grants, and
     * can't read them in header rules. So no secret gets an id of its own while the fleet has such a host.
     */
    private boolean allHostsKnowIds() {
        var olderHost = Statement.of("""
                SELECT 1 FROM hosts h WHERE NOT lost AND NOT EXISTS
                    (SELECT 1 FROM hosts_with_secret_ids k WHERE k.host = h.id AND k.epoch = h.epoch) LIMIT 1
                """);
        return !catalog.isShared() || !catalog.exists(olderHost);
    }

    private static Statement endReservation(TenantId tenant, String name) {
        return Statement.of("DELETE FROM reserved_secret_ids WHERE tenant = ? AND name = ?", tenant, name);
    }
}
