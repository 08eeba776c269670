package dev.firepit.base.catalog.volume;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import jakarta.inject.Singleton;
import java.util.List;

/** The table {@code key_mounts}, which names the volumes that the sandboxes of an agent's key get. */
@Singleton
public final class KeyMountTable {
    public record Row(String name, String path, String subpath, boolean readOnly) {}

    private final Catalog catalog;

    KeyMountTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public List<Row> of(String key) {
        return catalog.query(
                Statement.of("SELECT * FROM key_mounts WHERE api_key = ? ORDER BY path", key),
                row -> new Row(
                        row.getString("name"),
                        row.getString("path"),
                        row.getString("subpath"),
                        row.getInt("read_only") == 1));
    }

    public void insert(String key, List<Row> rows) {
        catalog.write(rows.stream()
                .map(row -> new Insert("key_mounts")
                        .set("api_key", key)
                        .set("path", row.path)
                        .set("name", row.name)
                        .set("subpath", row.subpath)
                        .set("read_only", row.readOnly ? 1 : 0)
                        .statement())
                .toList());
    }
}
