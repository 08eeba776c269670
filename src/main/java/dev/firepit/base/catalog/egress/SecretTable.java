package dev.firepit.base.catalog.egress;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.HostReleases;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Ids;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

    /**
     * What has been minted for a secret. Both texts are null until its first renewal.
     *
     * @param number rises with each write
     */
    public record TokenColumns(
            long number, @Nullable String sealed, @Nullable String status) {}

    public record Stored(Row row, TokenColumns token) {}

    /** An event of the secret's tenant, whose detail is the secret's name. */
    public record SecretEvent(String kind, Map<String, String> details) {}

    private static final int MAX_NAMES_PER_QUERY = 500;

    private final Catalog catalog;
    private final ChangeNotifier changes;

    public SecretTable(Catalog catalog, ChangeNotifier changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    /** Returns those of the named secrets that exist, by name. */
    public Map<String, Stored> find(TenantId tenant, Set<String> names) {
        var found = new HashMap<String, Stored>();
        List<String> all = List.copyOf(names);
        for (int start = 0; start < all.size(); start += MAX_NAMES_PER_QUERY) {
            List<String> some = all.subList(start, Math.min(start + MAX_NAMES_PER_QUERY, all.size()));
            select(tenant, "name IN (%s)".formatted(PageQuery.placeholders(some)), some.toArray())
                    .forEach(stored -> found.put(stored.row.name, stored));
        }
        return found;
    }

    public Optional<Stored> findByPlaceholder(TenantId tenant, String placeholder) {
        return select(tenant, "placeholder = ?", placeholder).stream().findFirst();
    }

    /** Returns the secrets that follow this name, in the order of their names. */
    public List<Stored> after(TenantId tenant, String name, int limit) {
        return select(tenant, "name > ? ORDER BY name LIMIT ?", name, limit);
    }

    public long count(TenantId tenant) {
        return catalog.query(
                        Statement.of("SELECT COUNT(*) FROM secrets WHERE tenant = ?", tenant), row -> row.getLong(1))
                .getFirst();
    }

    private List<Stored> select(TenantId tenant, String condition, Object... values) {
        Object[] bound = Stream.concat(Stream.of(tenant), Stream.of(values)).toArray();
        return catalog.query(
                Statement.of("SELECT * FROM secrets WHERE tenant = ? AND " + condition, bound),
                row -> new Stored(
                        new Row(
                                tenant,
                                row.getString("name"),
                                row.getString("id"),
                                row.getString("binding"),
                                row.getString("placeholder"),
                                row.getString("sealed_value"),
                                row.getInt("version"),
                                Columns.map(row, "labels"),
                                Instant.ofEpochMilli(row.getLong("created_at")),
                                Instant.ofEpochMilli(row.getLong("updated_at"))),
                        new TokenColumns(
                                row.getLong("token_number"),
                                row.getString("sealed_token"),
                                row.getString("renewal_status"))));
    }

    /**
     * Inserts or updates a secret. An existing secret keeps its id. A new one gets the id that is reserved for its
     * name. Without a reservation it gets the row's id if {@link #allHostsKnowIds}, and otherwise {@link #INITIAL_ID}.
     *
     * @param keepToken whether what was minted for the old secret stays
     */
    public void put(Row row, boolean keepToken) {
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
        var statements = new ArrayList<>(List.of(upsert, endReservation(row.tenant(), row.name())));
        if (!keepToken) {
            statements.add(Statement.of("""
                    UPDATE secrets SET sealed_token = NULL, renewal_status = NULL, token_number = token_number + 1
                    WHERE tenant = ? AND name = ?
                    """, row.tenant(), row.name()));
        }
        changes.write(ChangeNotifier.Topic.SECRETS, statements);
    }

    /** Stores the outcome of a renewal with its event, unless the secret was replaced or deleted since it was read. */
    public void replaceToken(Stored read, String sealed, String status, @Nullable SecretEvent event) {
        Row row = read.row;
        var statements = new ArrayList<Statement>();
        statements.add(Statement.of("""
                UPDATE secrets SET sealed_token = ?, renewal_status = ?, token_number = token_number + 1
                WHERE tenant = ? AND name = ? AND placeholder = ? AND token_number = ?
                """, sealed, status, row.tenant, row.name, row.placeholder, read.token.number)
                .orElse(() -> new FirepitException(ErrorCode.PRECONDITION_FAILED, "the secret has changed")));
        if (event != null) {
            statements.addAll(EventTable.appendForTenant(row.tenant, event.kind, row.name, event.details));
        }
        try {
            changes.write(ChangeNotifier.Topic.SECRETS, statements);
        } catch (FirepitException e) {
            if (e.code() != ErrorCode.PRECONDITION_FAILED) {
                throw e;
            }
        }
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
        return new HostReleases(catalog).areAllUpgraded();
    }

    private static Statement endReservation(TenantId tenant, String name) {
        return Statement.of("DELETE FROM reserved_secret_ids WHERE tenant = ? AND name = ?", tenant, name);
    }
}
