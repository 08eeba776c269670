package dev.firepit.http.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.core.HttpExchange;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.vertx.core.http.HttpServerRequest;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Builds and sends JSON replies in E2B's format, and reads query parameters as E2B does. */
public final class E2bJson {
    public static final String JSON = "application/json";

    private E2bJson() {}

    public static ObjectNode object() {
        return StoredJson.MAPPER.createObjectNode();
    }

    public static ArrayNode array(Stream<? extends JsonNode> items) {
        ArrayNode array = StoredJson.MAPPER.createArrayNode();
        items.forEach(array::add);
        return array;
    }

    public static JsonNode tree(Object plain) {
        return StoredJson.MAPPER.valueToTree(plain);
    }

    public static void send(HttpExchange exchange, int status, JsonNode body) {
        exchange.writer().send(status, JSON, StoredJson.bytes(body));
    }

    public static void sendNoContent(HttpExchange exchange) {
        exchange.response().setStatusCode(204);
        exchange.writer().end();
    }

    public static void sendError(HttpExchange exchange, int status, FirepitException failure) {
        exchange.recordRefusal(failure);
        sendError(exchange, status, failure.getMessage());
    }

    public static void sendError(HttpExchange exchange, int status, String message) {
        send(exchange, status, error(status, message));
    }

    public static ObjectNode error(int status, String message) {
        return object().put("code", status).put("message", message);
    }

    /** Sets the header that holds the next page's cursor, if there is one, and returns the items. */
    public static <T> List<T> page(HttpExchange exchange, List<T> items, @Nullable String next) {
        if (next != null) {
            exchange.response().putHeader("X-Next-Token", next);
        }
        return items;
    }

    public static List<String> queries(HttpServerRequest request, String name) {
        try {
            // A semicolon is part of a value, as in a file's name.
            return new QueryStringDecoder(request.uri(), UTF_8, true, 100, true)
                    .parameters()
                    .getOrDefault(name, List.of());
        } catch (IllegalArgumentException e) {
            throw FirepitException.invalid(name, "the query is malformed; percent-encode its values");
        }
    }

    public static Optional<String> query(HttpServerRequest request, String name) {
        return queries(request, name).stream().filter(value -> !value.isEmpty()).findFirst();
    }

    public static Optional<Long> number(HttpServerRequest request, String name) {
        return query(request, name).map(text -> {
            if (!text.matches("-?\\d{1,15}")) {
                throw FirepitException.invalid(name, "must be a whole number");
            }
            return Long.parseLong(text);
        });
    }

    public static int limit(HttpServerRequest request) {
        return Math.clamp(number(request, "limit").orElse(100L), 0, Integer.MAX_VALUE);
    }

    public static String decode(String field, String text) {
        try {
            return QueryStringDecoder.decodeComponent(text);
        } catch (IllegalArgumentException e) {
            throw FirepitException.invalid(field, "holds a malformed percent escape");
        }
    }
}
