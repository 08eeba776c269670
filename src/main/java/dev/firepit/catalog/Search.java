package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Builds the SELECT of one page of a tenant's rows, in the order of their ids. Names are constants; values are bound. */
final class Search {
    private final StringBuilder sql = new StringBuilder();
    private final List<Object> values = new ArrayList<>(List.of(Catalog.TENANT));

    Search(String table) {
        sql.append("SELECT * FROM ").append(table).append(" WHERE tenant = ?");
    }

    Search where(String condition, Object... bound) {
        sql.append(" AND ").append(condition);
        values.addAll(List.of(bound));
        return this;
    }

    Search equal(String column, Optional<String> value) {
        return oneOf(column, value.stream().toList());
    }

    /** No choices means any value. */
    Search oneOf(String column, List<String> choices) {
        String marks = String.join(", ", Collections.nCopies(choices.size(), "?"));
        return choices.isEmpty() ? this : where(column + " IN (" + marks + ")", choices.toArray());
    }

    Search labelled(LabelTable table, Map<String, String> labels) {
        String condition =
                "id IN (SELECT %s FROM %s WHERE name = ? AND value = ?)".formatted(table.owner(), table.name());
        labels.forEach((name, value) -> where(condition, name, value));
        return this;
    }

    Statement page(String after, int limit, boolean newestFirst) {
        if (!after.isEmpty()) {
            where(newestFirst ? "id < ?" : "id > ?", after);
        }
        values.add(limit);
        return Statement.of(sql + (newestFirst ? " ORDER BY id DESC" : " ORDER BY id") + " LIMIT ?", values.toArray());
    }
}
