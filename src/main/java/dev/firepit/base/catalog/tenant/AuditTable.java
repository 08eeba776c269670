package dev.firepit.base.catalog.tenant;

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
import org.jspecify.annotations.Nullable;

/** The table {@code audit_lines}. Its ids sort by time. */
@Singleton
public final class AuditTable {
    /**
     * One API call.
     *
     * @param keyId absent, like {@code keyName}, for a sandbox's token or a signed URL
     * @param status absent if the client left first
     * @param made the ids of the resources that the call created
     */
    public record Row(
            String id,
            TenantId tenant,
            String tenantName,
            Instant time,
            @Nullable String keyId,
            @Nullable String keyName,
            @Nullable String sandbox,
            String address,
            String method,
            String path,
            @Nullable Integer status,
            List<String> made) {}

    private final Catalog catalog;

    AuditTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public void append(List<Row> rows) {
        catalog.write(rows.stream()
                .map(row -> new Insert("audit_lines")
                        .set("id", row.id)
                        .set("tenant", row.tenant)
                        .set("tenant_name", row.tenantName)
                        .set("time", row.time.toEpochMilli())
                        .set("key_id", row.keyId)
                        .set("key_name", row.keyName)
                        .set("sandbox", row.sandbox)
                        .set("address", row.address)
                        .set("method", row.method)
                        .set("path", row.path)
                        .set("status", row.status)
                        .set("made", String.join(" ", row.made))
                        .statement())
                .toList());
    }

    /** Newest first. */
    public List<Row> list(TenantId tenant, String after, int limit) {
        return catalog.query(new PageQuery("audit_lines", tenant).page(after, limit, true), AuditTable::read);
    }

    /** Lists the lines of all tenants, newest first. */
    public List<Row> listAll(String after, int limit) {
        var select = after.isEmpty()
                ? Statement.of("SELECT * FROM audit_lines ORDER BY id DESC LIMIT ?", limit)
                : Statement.of("SELECT * FROM audit_lines WHERE id < ? ORDER BY id DESC LIMIT ?", after, limit);
        return catalog.query(select, AuditTable::read);
    }

    /** Deletes up to {@code maxRows} lines whose ids sort before this one. */
    public void deleteBefore(String id, int maxRows) {
        String oldest = "SELECT id FROM audit_lines WHERE id < ? ORDER BY id LIMIT ?";
        if (!catalog.query(Statement.of(oldest, id, 1), _ -> true).isEmpty()) {
            catalog.write(Statement.of("DELETE FROM audit_lines WHERE id IN (" + oldest + ")", id, maxRows));
        }
    }

    /**
     * Deletes up to {@code maxRows} of the tenant's lines that are older than its latest {@code kept}. Returns whether
     * it found any.
     */
    public boolean trim(TenantId tenant, int kept, int maxRows) {
        List<String> last = catalog.query(
                Statement.of(
                        "SELECT id FROM audit_lines WHERE tenant = ? ORDER BY id DESC LIMIT 1 OFFSET ?", tenant, kept),
                row -> row.getString(1));
        last.forEach(id -> catalog.write(Statement.of(
                "DELETE FROM audit_lines WHERE id IN (SELECT id FROM audit_lines WHERE tenant = ? AND id <= ? ORDER BY id LIMIT ?)",
                tenant,
                id,
                maxRows)));
        return !last.isEmpty();
    }

    private static Row read(ResultSet row) throws SQLException {
        int status = row.getInt("status");
        String made = row.getString("made");
        return new Row(
                row.getString("id"),
                TenantId.read(row),
                row.getString("tenant_name"),
                Instant.ofEpochMilli(row.getLong("time")),
                row.getString("key_id"),
                row.getString("key_name"),
                row.getString("sandbox"),
                row.getString("address"),
                row.getString("method"),
                row.getString("path"),
                status == 0 ? null : status,
                made.isEmpty() ? List.of() : List.of(made.split(" ", -1)));
    }
}
