package dev.firepit.base.catalog.egress;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.Insert;
import jakarta.inject.Singleton;
import java.util.Optional;

/** The table {@code authority}, whose one row holds the gateway's certificate authority. */
@Singleton
public final class AuthorityTable {
    public record Row(String certificate, String sealedKey) {}

    private final Catalog catalog;

    AuthorityTable(Catalog catalog) {
        this.catalog = catalog;
    }

    public Optional<Row> find() {
        var select = Statement.of("SELECT certificate, sealed_key FROM authority");
        return catalog.query(select, row -> new Row(row.getString(1), row.getString(2))).stream()
                .findFirst();
    }

    /** Inserts the row unless there is one, so that if several hosts start at once, the first wins. */
    public void insert(Row row) {
        catalog.write(new Insert("authority")
                .set("id", 1)
                .set("certificate", row.certificate())
                .set("sealed_key", row.sealedKey())
                .unlessPresent());
    }
}
