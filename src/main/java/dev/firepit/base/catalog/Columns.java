package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.RECORD_DAMAGED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.AbstractMap;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Converts times and maps to and from the values that are stored in columns. */
public final class Columns {
    private Columns() {}

    public static @Nullable Long millis(@Nullable Instant time) {
        return time == null ? null : time.toEpochMilli();
    }

    public static @Nullable Instant time(ResultSet row, String column) throws SQLException {
        long millis = row.getLong(column);
        return row.wasNull() ? null : Instant.ofEpochMilli(millis);
    }

    public static String json(Object value) {
        return new String(StoredJson.bytes(value), UTF_8);
    }

    /**
     * Reads a map. A damaged one fails only when it is used, so that a query still returns the other rows and the
     * damaged row can be deleted.
     */
    public static Map<String, String> map(ResultSet row, String column) throws SQLException {
        try {
            if (StoredJson.MAPPER.readTree(row.getString(column)) instanceof ObjectNode object) {
                var map = new TreeMap<String, String>();
                object.forEachEntry((name, value) -> map.put(name, value.asText()));
                return Collections.unmodifiableMap(map);
            }
            return new DamagedMap(column);
        } catch (JsonProcessingException e) {
            return new DamagedMap(column);
        }
    }

    private static final class DamagedMap extends AbstractMap<String, String> {
        private final String column;

        DamagedMap(String column) {
            this.column = column;
        }

        @Override
        public Set<Map.Entry<String, String>> entrySet() {
            throw new FirepitException(RECORD_DAMAGED, "the catalog holds damaged " + column);
        }

        /** Rows are compared to find those that have changed, which must not fail. */
        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof DamagedMap damaged && damaged.column.equals(column);
        }

        @Override
        public int hashCode() {
            return column.hashCode();
        }
    }
}
