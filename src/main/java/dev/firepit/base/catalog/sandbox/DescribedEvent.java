package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Columns;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An event, with its sandbox's name, template and labels where those are known. */
public record DescribedEvent(
        EventTable.Row event,
        @Nullable String name,
        @Nullable String template,
        @Nullable Map<String, String> labels) {

    static DescribedEvent read(ResultSet row) throws SQLException {
        return new DescribedEvent(
                EventTable.read(row),
                row.getString("name"),
                row.getString("template"),
                row.getString("labels") == null ? null : Columns.map(row, "labels"));
    }
}
