package dev.firepit.base.catalog.template;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.TenantId;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** The tables {@code template_tags} and {@code template_pools}. */
@Singleton
public final class TagTable {
    public record Tag(TenantId tenant, String template, String tag, String build, Instant movedAt) {}

    public record PoolRow(TenantId tenant, String template, String tag, int min, int max) {}

    private static final String BY_KEY = " WHERE tenant = ? AND template = ? AND tag = ?";

    private final Catalog catalog;
    private final ChangeNotifier changes;

    TagTable(Catalog catalog, ChangeNotifier changes) {
        this.changes = changes;
        this.catalog = catalog;
    }

    public List<Tag> tags() {
        return catalog.query(
                Statement.of("SELECT * FROM template_tags ORDER BY template, tag"),
                row -> new Tag(
                        TenantId.read(row),
                        row.getString("template"),
                        row.getString("tag"),
                        row.getString("build"),
                        Instant.ofEpochMilli(row.getLong("moved_at"))));
    }

    public void move(TenantId tenant, String template, List<String> tags, String build) {
        changes.write(ChangeNotifier.Topic.TEMPLATES, moveStatements(tenant, template, tags, build));
    }

    static List<Statement> moveStatements(TenantId tenant, String template, List<String> tags, String build) {
        return tags.stream()
                .map(tag -> new Insert("template_tags")
                        .set("tenant", tenant)
                        .set("template", template)
                        .set("tag", tag)
                        .set("build", build)
                        .set("moved_at", System.currentTimeMillis())
                        .replacing("tenant", "template", "tag"))
                .toList();
    }

    /** Deletes tags, together with the sizes that were set for their pools. */
    public void delete(TenantId tenant, String template, List<String> tags) {
        changes.write(
                ChangeNotifier.Topic.TEMPLATES,
                tags.stream()
                        .flatMap(tag -> Stream.of(
                                deletion("template_tags", tenant, template, tag),
                                deletion("template_pools", tenant, template, tag)))
                        .toList());
    }

    public List<PoolRow> pools() {
        return catalog.query(
                Statement.of("SELECT * FROM template_pools"),
                row -> new PoolRow(
                        TenantId.read(row),
                        row.getString("template"),
                        row.getString("tag"),
                        row.getInt("least"),
                        row.getInt("most")));
    }

    public void setPool(PoolRow pool) {
        changes.write(
                ChangeNotifier.Topic.TEMPLATES,
                new Insert("template_pools")
                        .set("tenant", pool.tenant)
                        .set("template", pool.template)
                        .set("tag", pool.tag)
                        .set("least", pool.min)
                        .set("most", pool.max)
                        .replacing("tenant", "template", "tag"));
    }

    public void deletePool(TenantId tenant, String template, String tag) {
        changes.write(ChangeNotifier.Topic.TEMPLATES, deletion("template_pools", tenant, template, tag));
    }

    private static Statement deletion(String table, TenantId tenant, String template, String tag) {
        return Statement.of("DELETE FROM " + table + BY_KEY, tenant, template, tag);
    }
}
