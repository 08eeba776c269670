package dev.firepit.app.client;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;

/** Converts between JSON and the API's records. It skips unknown fields, which a newer server may send. */
final class ClientJson {
    /** Not Quarkus's mapper, because client commands don't start Quarkus. */
    private static final ObjectMapper MAPPER = JsonMapper.builder()
            .addModule(new JavaTimeModule())
            .disable(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES)
            .disable(SerializationFeature.FAIL_ON_EMPTY_BEANS)
            .defaultPropertyInclusion(
                    JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.ALWAYS))
            .build();

    private ClientJson() {}

    /** Returns a missing node if there are no bytes. */
    static JsonNode parse(byte[] json) throws IOException {
        return MAPPER.readTree(json);
    }

    static JsonParser parser(InputStream json) throws IOException {
        return MAPPER.createParser(json);
    }

    static <T> T bind(JsonNode json, Class<T> type) {
        try {
            if (!json.isObject()) {
                throw new IOException("the reply is no JSON object");
            }
            return MAPPER.treeToValue(json, type);
        } catch (IOException e) {
            throw new FirepitException(
                    ErrorCode.INTERNAL,
                    "the server's reply isn't one that this version can read;"
                            + " check FIREPIT_URL, and use the server's version of firepit",
                    e);
        }
    }

    static JsonNode tree(Object document) {
        return MAPPER.valueToTree(document);
    }

    static String text(Object document) {
        try {
            return MAPPER.writeValueAsString(document);
        } catch (JsonProcessingException e) {
            throw new AssertionError("every request can be written as JSON", e);
        }
    }
}
