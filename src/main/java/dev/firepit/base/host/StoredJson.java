package dev.firepit.base.host;

import static dev.firepit.base.error.ErrorCode.RECORD_DAMAGED;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Reads and writes the JSON that the host stores or exchanges with VMMs. Unknown fields are skipped, so that formats
 * can grow.
 */
public final class StoredJson {
    public static final ObjectMapper MAPPER = JsonMapper.builder()
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .enable(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
            .defaultPropertyInclusion(
                    JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
            .build();

    private StoredJson() {}

    public static byte[] bytes(Object value) {
        try {
            return MAPPER.writeValueAsBytes(value);
        } catch (JsonProcessingException e) {
            throw new IllegalArgumentException(e);
        }
    }

    public static <T> T ofColumn(String json, Class<T> type) {
        try {
            return parse(json.getBytes(UTF_8), type);
        } catch (IOException e) {
            throw new FirepitException(RECORD_DAMAGED, "the catalog holds a damaged " + type.getSimpleName(), e);
        }
    }

    public static <T> T read(Path file, Class<T> type) throws IOException {
        return parse(Files.readAllBytes(file), type);
    }

    private static <T> T parse(byte[] json, Class<T> type) throws IOException {
        T value = MAPPER.readValue(json, type);
        if (value == null) {
            throw new JsonParseException("it holds only null");
        }
        return value;
    }
}
