package dev.firepit.base.catalog.egress;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The table {@code approvals}, through which every host of a fleet sees the requests that any of them holds. */
@Singleton
public final class ApprovalTable {
    /** A host that has died leaves its rows behind, and nobody can answer those. */
    private static final String STILL_HELD = "t.expires_at > ? AND EXISTS"
            + " (SELECT 1 FROM sandboxes s WHERE s.id = t.sandbox AND s.host = t.host AND s.state <> 'lost')";

    public record Row(
            String id, TenantId tenant, String sandbox, String sealedRequest, Instant createdAt, Instant expiresAt) {}

    private final Catalog catalog;

    ApprovalTable(Catalog catalog) {
        this.catalog = catalog;
    }

    /** Adds a request that this host holds, together with its event. It does nothing if the sandbox is gone. */
    public void insert(Row row, List<Statement> event) {
        var sandboxExists = Statement.of("SELECT 1 FROM sandboxes WHERE id = ?", row.sandbox);
        Statement insert = new Insert("approvals")
                .set("id", row.id)
                .set("tenant", row.tenant)
                .set("sandbox", row.sandbox)
                .set("host", catalog.host())
                .set("sealed_request", row.sealedRequest)
                .set("created_at", row.createdAt.toEpochMilli())
                .set("expires_at", row.expiresAt.toEpochMilli())
                .unlessPresent();
        var _ = catalog.transact(connection ->
                sandboxExists.run(connection) && insert.run(connection) && Catalog.runAll(connection, event));
    }

    /** Deletes a row, and appends the event only if the row was there. Returns whether it was. */
    public boolean delete(String id, List<Statement> event) {
        var delete = Statement.of("DELETE FROM approvals WHERE id = ?", id);
        return catalog.transact(connection -> delete.run(connection) && Catalog.runAll(connection, event));
    }

    public List<Row> page(TenantId tenant, Optional<String> sandbox, String after, int limit) {
        return catalog.query(held(tenant).equal("sandbox", sandbox).page(after, limit, false), ApprovalTable::read);
    }

    public Optional<Row> find(TenantId tenant, String id) {
        return find(tenant, id, ApprovalTable::read);
    }

    public Optional<String> hostOf(TenantId tenant, String id) {
        return find(tenant, id, row -> row.getString("host"));
    }

    public List<Row> ofThisHost() {
        return catalog.query(
                Statement.of("SELECT * FROM approvals WHERE host = ?", catalog.host()), ApprovalTable::read);
    }

    /** The rows of any host that expired before this time. */
    public List<Row> expiredBefore(Instant time) {
        return catalog.query(
                Statement.of("SELECT * FROM approvals WHERE expires_at < ?", time.toEpochMilli()), ApprovalTable::read);
    }

    private <T> Optional<T> find(TenantId tenant, String id, Catalog.RowReader<T> reader) {
        return catalog.query(held(tenant).where("t.id = ?", id).page("", 1, false), reader).stream()
                .findFirst();
    }

    private static PageQuery held(TenantId tenant) {
        return new PageQuery("approvals", tenant).where(STILL_HELD, System.currentTimeMillis());
    }

    private static Row read(ResultSet row) throws SQLException {
        return new Row(
                row.getString("id"),
                TenantId.read(row),
                row.getString("sandbox"),
                row.getString("sealed_request"),
                Instant.ofEpochMilli(row.getLong("created_at")),
                Instant.ofEpochMilli(row.getLong("expires_at")));
    }
}
