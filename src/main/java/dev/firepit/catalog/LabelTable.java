package dev.firepit.catalog;

import dev.firepit.catalog.Catalog.Statement;
import java.util.List;
import java.util.Map;

/**
 * The labels of one kind of record.
 *
 * @param owner the column that names the record
 */
record LabelTable(String name, String owner) {
    List<Statement> inserts(TenantId tenant, String id, Map<String, String> labels) {
        return labels.entrySet().stream()
                .map(label -> new Insert(name)
                        .set(owner, id)
                        .set("tenant", tenant)
                        .set("name", label.getKey())
                        .set("value", label.getValue())
                        .statement())
                .toList();
    }
}
