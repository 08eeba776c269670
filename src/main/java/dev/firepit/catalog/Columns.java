package dev.firepit.catalog;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firepit.host.Json;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** How times and maps are kept in columns. */
final class Columns {
    private Columns() {}

    static @Nullable Long millis(@Nullable Instant time) {
        return time == null ? null : time.toEpochMilli();
    }

    static @Nullable Instant time(ResultSet row, String column) throws SQLException {
        long millis = row.getLong(column);
        return row.wasNull() ? null : Instant.ofEpochMilli(millis);
    }

    static String json(Object value) {
        return new String(Json.bytes(value), UTF_8);
    }

    static Map<String, String> map(ResultSet row, String column) throws SQLException {
        try {
            var map = new TreeMap<String, String>();
            Json.MAPPER.readTree(row.getString(column)).forEachEntry((name, value) -> map.put(name, value.asText()));
            return Collections.unmodifiableMap(map);
        } catch (JsonProcessingException e) {
            throw new SQLException("the column " + column + " isn't JSON", e);
        }
    }
}
