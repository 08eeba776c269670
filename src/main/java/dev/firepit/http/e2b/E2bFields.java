package dev.firepit.http.e2b;

import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.JsonLimits;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.RecordComponent;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A request's JSON object, read by type. Null counts as absent. */
public final class E2bFields {
    public static final int MAX_BYTES = 8 << 20;

    private static final ObjectMapper READER = new ObjectMapper(JsonLimits.boundedJson());

    private final String prefix;
    private final JsonNode node;
    private final Set<String> read = new HashSet<>();

    private E2bFields(String prefix, JsonNode node) {
        this.prefix = prefix;
        this.node = node;
    }

    /** An empty body counts as an empty object. */
    public static E2bFields parse(byte[] json) {
        if (json.length > MAX_BYTES) {
            throw tooLarge();
        }
        try {
            JsonNode node = READER.readTree(json);
            if (node.isObject() || node.isMissingNode() || node.isNull()) {
                return new E2bFields("", node);
            }
        } catch (StreamConstraintsException e) {
            throw JsonLimits.exceeded();
        } catch (IOException e) {
            // Refused below, like JSON of another shape.
        }
        throw new FirepitException(ErrorCode.INVALID_REQUEST, "the body isn't a JSON object");
    }

    public static E2bFields of(HttpExchange exchange) {
        return of(exchange, exchange.body().stream());
    }

    public static E2bFields of(HttpExchange exchange, InputStream body) {
        try {
            return parse(exchange.body().readWhole(body, MAX_BYTES));
        } catch (IOException e) {
            throw new FirepitException(ErrorCode.INVALID_REQUEST, "the body stopped before its end", e);
        }
    }

    public static FirepitException tooLarge() {
        return new FirepitException(
                ErrorCode.TOO_LARGE, "a message may have %d MiB at most".formatted(MAX_BYTES >> 20));
    }

    public boolean has(String name) {
        return node.hasNonNull(name);
    }

    public Optional<String> text(String name) {
        return get(name, JsonNode::isTextual, "a string").map(JsonNode::asText);
    }

    public String requiredText(String name) {
        return text(name).orElseThrow(() -> invalid(name, "is missing"));
    }

    public Optional<Integer> number(String name) {
        return get(name, JsonNode::isInt, "a whole number").map(JsonNode::asInt);
    }

    public Optional<Boolean> flag(String name) {
        return get(name, JsonNode::isBoolean, "true or false").map(JsonNode::asBoolean);
    }

    public List<String> texts(String name) {
        return items(name, JsonNode::isTextual, "strings").stream()
                .map(JsonNode::asText)
                .toList();
    }

    public List<Integer> numbers(String name) {
        return items(name, JsonNode::isInt, "whole numbers").stream()
                .map(JsonNode::asInt)
                .toList();
    }

    public List<E2bFields> objects(String name) {
        return items(name, JsonNode::isObject, "objects").stream()
                .map(item -> new E2bFields(prefix + name + ".", item))
                .toList();
    }

    /** The objects of an array that a record took as a {@link JsonNode}. */
    public static List<E2bFields> objectsOf(String name, @Nullable JsonNode array) {
        return new E2bFields("", StoredJson.MAPPER.createObjectNode().set(name, array)).objects(name);
    }

    /** An absent object reads as an empty one. */
    public E2bFields object(String name) {
        return new E2bFields(
                prefix + name + ".",
                get(name, JsonNode::isObject, "an object").orElse(StoredJson.MAPPER.missingNode()));
    }

    public Map<String, String> map(String name) {
        E2bFields object = object(name);
        var map = new LinkedHashMap<String, String>();
        object.names().forEach(key -> map.put(key, object.requiredText(key)));
        return map;
    }

    public List<String> names() {
        return node.propertyStream().map(Map.Entry::getKey).toList();
    }

    /**
     * Reads the fields that the record has components for. A component is a string, an integer, a boolean, a list or
     * map of strings, or a {@link JsonNode}, each null if its field is absent. It may also be another record or {@code
     * E2bFields}, which is then empty.
     */
    public <T> T as(Class<T> record) {
        RecordComponent[] components = record.getRecordComponents();
        var types = new Class<?>[components.length];
        var values = new @Nullable Object[components.length];
        for (int i = 0; i < components.length; i++) {
            types[i] = components[i].getType();
            values[i] = value(components[i].getName(), types[i]);
        }
        try {
            return record.getConstructor(types).newInstance(values);
        } catch (ReflectiveOperationException e) {
            throw e.getCause() instanceof FirepitException refusal
                    ? refusal
                    : new IllegalStateException("can't make a " + record, e);
        }
    }

    private @Nullable Object value(String name, Class<?> type) {
        if (type == E2bFields.class) {
            return object(name);
        } else if (type.isRecord()) {
            return object(name).as(type);
        } else if (!has(name)) {
            return null;
        } else if (type == String.class) {
            return requiredText(name);
        } else if (type == Integer.class) {
            return number(name).orElseThrow();
        } else if (type == Boolean.class) {
            return flag(name).orElseThrow();
        } else if (type == List.class) {
            return texts(name);
        } else if (type == Map.class) {
            return map(name);
        }
        return get(name, _ -> true, "JSON").orElseThrow();
    }

    /** Refuses whatever hasn't been read, unless it is empty, so that no option is ignored. */
    public void refuseUnreadFields() {
        node.forEachEntry((name, value) -> {
            if (!read.contains(name) && !value.isNull() && !(value.isContainerNode() && value.isEmpty())) {
                throw invalid(name, "Firepit doesn't support this option; leave it out");
            }
        });
    }

    public FirepitException invalid(String name, String problem) {
        return FirepitException.invalid(prefix + name, problem);
    }

    private List<JsonNode> items(String name, Predicate<JsonNode> isRight, String kind) {
        return get(name, value -> value.isArray() && value.valueStream().allMatch(isRight), "an array of " + kind)
                .stream()
                .flatMap(JsonNode::valueStream)
                .toList();
    }

    private Optional<JsonNode> get(String name, Predicate<JsonNode> isRight, String kind) {
        read.add(name);
        if (has(name) && !isRight.test(node.get(name))) {
            throw invalid(name, "must be " + kind);
        }
        return has(name) ? Optional.of(node.get(name)) : Optional.empty();
    }
}
