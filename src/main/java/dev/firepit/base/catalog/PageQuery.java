package dev.firepit.base.catalog;

import dev.firepit.base.catalog.Catalog.Statement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Builds the SELECT of one page of a tenant's rows, in the order of their ids. Names are constants; values are bound.
 */
public final class PageQuery {
    private final StringBuilder sql = new StringBuilder();
    private final List<Object> values = new ArrayList<>();
    private final String order;

    public PageQuery(String table, TenantId tenant) {
        sql.append("SELECT t.* FROM %s t WHERE t.tenant = ?".formatted(table));
        values.add(tenant);
        order = "t.id";
    }

    /** Walks the index of one label, so that a page costs the same however many rows have it, or lack it. */
    private PageQuery(String table, TenantId tenant, LabelTable labels, Map.Entry<String, String> label) {
        order = "l." + labels.owner();
        sql.append("SELECT t.* FROM %s l CROSS JOIN %s t WHERE t.id = %s".formatted(labels.name(), table, order));
        where(
                "l.tenant = ? AND l.name = ? AND l.value = ?",
                tenant,
                label.getKey(),
                LabelTable.indexed(label.getValue()));
    }

    public static PageQuery labelled(String table, TenantId tenant, LabelTable labels, Map<String, String> wanted) {
        var rest = new TreeMap<>(wanted);
        Map.Entry<String, String> first = rest.pollFirstEntry();
        PageQuery query = first == null ? new PageQuery(table, tenant) : new PageQuery(table, tenant, labels, first);
        String condition = "EXISTS (SELECT 1 FROM %s m WHERE m.%s = t.id AND m.name = ? AND m.value = ?)"
                .formatted(labels.name(), labels.owner());
        rest.forEach((name, value) -> query.where(condition, name, LabelTable.indexed(value)));
        return query;
    }

    /** Adds a condition, in which the table has the alias {@code t}. */
    public PageQuery where(String condition, Object... bound) {
        sql.append(" AND ").append(condition);
        values.addAll(List.of(bound));
        return this;
    }

    public PageQuery equal(String column, Optional<String> value) {
        return oneOf(column, value.stream().toList());
    }

    /** Requires the column to have one of the values. An empty list adds no condition. */
    public PageQuery oneOf(String column, List<String> choices) {
        return choices.isEmpty()
                ? this
                : where("t.%s IN (%s)".formatted(column, placeholders(choices)), choices.toArray());
    }

    public static String placeholders(Collection<?> values) {
        return String.join(", ", Collections.nCopies(values.size(), "?"));
    }

    public Statement page(String after, int limit, boolean newestFirst) {
        if (!after.isEmpty()) {
            where(order + (newestFirst ? " < ?" : " > ?"), after);
        }
        values.add(limit);
        return Statement.of(sql + " ORDER BY " + order + (newestFirst ? " DESC" : "") + " LIMIT ?", values.toArray());
    }
}
