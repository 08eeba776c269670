package dev.firepit.base.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.host.HostFiles;
import java.util.List;
import java.util.Map;

/**
 * The table that indexes the labels of one kind of record.
 *
 * @param owner the column that holds the record's id
 */
public record LabelTable(String name, String owner) {
    public List<Statement> inserts(TenantId tenant, String id, Map<String, String> labels) {
        return labels.entrySet().stream()
                .map(label -> new Insert(name)
                        .set(owner, id)
                        .set("tenant", tenant)
                        .set("name", label.getKey())
                        .set("value", indexed(label.getValue()))
                        .statement())
                .toList();
    }

    /** Returns a value as it is stored in this table, where a long one is replaced by its digest. */
    static String indexed(String value) {
        return value.length() < 64 ? value : HostFiles.sha256(value.getBytes(UTF_8));
    }
}
