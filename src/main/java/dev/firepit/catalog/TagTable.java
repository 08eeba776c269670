package dev.firepit.catalog;

import static dev.firepit.catalog.Catalog.TENANT;

import dev.firepit.catalog.Catalog.Statement;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/** The tables {@code template_tags} and {@code template_pools}. */
@Singleton
public final class TagTable {
    public record Tag(String template, String tag, String build, Instant movedAt) {}

    public record Pool(String template, String tag, int least, int most) {}

    private static final String BY_KEY = " WHERE tenant = ? AND template = ? AND tag = ?";

    private final Catalog catalog;

    TagTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public List<Tag> tags() {
        return catalog.query(
                Statement.of("SELECT * FROM template_tags WHERE tenant = ? ORDER BY template, tag", TENANT),
                row -> new Tag(
                        row.getString("template"),
                        row.getString("tag"),
                        row.getString("build"),
                        Instant.ofEpochMilli(row.getLong("moved_at"))));
    }

    public void move(String template, List<String> tags, String build) {
        catalog.write(moves(template, tags, build));
    }

    static List<Statement> moves(String template, List<String> tags, String build) {
        return tags.stream()
                .flatMap(tag -> Stream.of(
                        deletion("template_tags", template, tag),
                        new Insert("template_tags")
                                .set("tenant", TENANT)
                                .set("template", template)
                                .set("tag", tag)
                                .set("build", build)
                                .set("moved_at", System.currentTimeMillis())
                                .statement()))
                .toList();
    }

    /** Their pools' sizes go with them. */
    public void delete(String template, List<String> tags) {
        catalog.write(tags.stream()
                .flatMap(tag ->
                        Stream.of(deletion("template_tags", template, tag), deletion("template_pools", template, tag)))
                .toList());
    }

    public List<Pool> pools() {
        return catalog.query(
                Statement.of("SELECT * FROM template_pools WHERE tenant = ?", TENANT),
                row -> new Pool(
                        row.getString("template"), row.getString("tag"), row.getInt("least"), row.getInt("most")));
    }

    public void setPool(Pool pool) {
        catalog.write(List.of(
                deletion("template_pools", pool.template, pool.tag),
                new Insert("template_pools")
                        .set("tenant", TENANT)
                        .set("template", pool.template)
                        .set("tag", pool.tag)
                        .set("least", pool.least)
                        .set("most", pool.most)
                        .statement()));
    }

    public void deletePool(String template, String tag) {
        catalog.write(deletion("template_pools", template, tag));
    }

    private static Statement deletion(String table, String template, String tag) {
        return Statement.of("DELETE FROM " + table + BY_KEY, TENANT, template, tag);
    }
}
