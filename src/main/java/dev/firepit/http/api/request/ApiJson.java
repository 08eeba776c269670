package dev.firepit.http.api.request;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonSetter;
import com.fasterxml.jackson.annotation.Nulls;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.exc.InputCoercionException;
import com.fasterxml.jackson.core.exc.StreamConstraintsException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonMappingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.SerializationFeature;
import com.fasterxml.jackson.databind.cfg.CoercionAction;
import com.fasterxml.jackson.databind.cfg.CoercionInputShape;
import com.fasterxml.jackson.databind.exc.InvalidNullException;
import com.fasterxml.jackson.databind.exc.MismatchedInputException;
import com.fasterxml.jackson.databind.exc.UnrecognizedPropertyException;
import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.datatype.jsr310.JavaTimeModule;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.JsonLimits;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Collection;
import org.jspecify.annotations.Nullable;

/** Reads and writes the native API's JSON. Nothing is coerced or ignored, and a refusal names the field. */
public final class ApiJson {
    private static final ObjectMapper MAPPER = JsonMapper.builder(JsonLimits.boundedJson())
            .addModule(new JavaTimeModule())
            .disable(SerializationFeature.WRITE_DATES_AS_TIMESTAMPS)
            .defaultPropertyInclusion(
                    JsonInclude.Value.construct(JsonInclude.Include.NON_NULL, JsonInclude.Include.NON_NULL))
            .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .defaultSetterInfo(JsonSetter.Value.forContentNulls(Nulls.FAIL))
            .withCoercionConfigDefaults(config -> {
                for (var shape : CoercionInputShape.values()) {
                    config.setCoercion(shape, CoercionAction.Fail);
                }
            })
            .build();

    private ApiJson() {}

    public static byte[] write(Object document) {
        try {
            return MAPPER.writeValueAsBytes(document);
        } catch (JsonProcessingException e) {
            throw new IllegalStateException("can't write a " + document.getClass(), e);
        }
    }

    public static void write(Object document, OutputStream target) throws IOException {
        MAPPER.writeValue(target, document);
    }

    /** An empty body reads as an empty object. */
    public static <T extends RequestDocument> T read(byte[] json, Class<T> type) {
        JsonNode tree = parse(json);
        if (!tree.isObject()) {
            throw new FirepitException(INVALID_REQUEST, "the body must be a JSON object; put its fields in { }");
        }
        try {
            return MAPPER.treeToValue(tree, type);
        } catch (JsonMappingException e) {
            throw FirepitException.invalid(field(e), problem(e));
        } catch (JsonProcessingException e) {
            throw malformed(e);
        }
    }

    private static JsonNode parse(byte[] json) {
        try {
            JsonNode tree = MAPPER.readTree(json);
            return tree.isMissingNode() ? MAPPER.createObjectNode() : tree;
        } catch (IOException e) {
            throw malformed(e);
        }
    }

    private static FirepitException malformed(IOException cause) {
        if (cause instanceof StreamConstraintsException) {
            return JsonLimits.exceeded();
        }
        String place = "";
        if (cause instanceof JsonProcessingException json) {
            String duplicate = "Duplicate field '";
            String message = String.valueOf(json.getOriginalMessage());
            if (message.startsWith(duplicate)) {
                return FirepitException.invalid(
                        message.substring(duplicate.length(), message.length() - 1), "appears twice; give it once");
            }
            if (json.getLocation() != null) {
                place = " at line %d, column %d"
                        .formatted(
                                json.getLocation().getLineNr(),
                                json.getLocation().getColumnNr());
            }
        }
        return new FirepitException(
                INVALID_REQUEST,
                "the body isn't valid JSON%s; send one object in UTF-8, with names and text in double quotes"
                        .formatted(place),
                cause);
    }

    /** Such as {@code pty.cols} or {@code argv[2]}. */
    private static String field(JsonMappingException failure) {
        var field = new StringBuilder();
        for (var step : failure.getPath()) {
            if (step.getFieldName() == null) {
                field.append('[').append(step.getIndex()).append(']');
            } else {
                field.append(field.isEmpty() ? "" : ".").append(step.getFieldName());
            }
        }
        return field.toString();
    }

    private static String problem(JsonMappingException failure) {
        return switch (failure) {
            case UnrecognizedPropertyException unknown ->
                "unknown field; the fields here are "
                        + unknown.getKnownPropertyIds().stream()
                                .map(String::valueOf)
                                .sorted()
                                .collect(joining(", "));
            case InvalidNullException _ -> "can't be null; give a string, or leave it out";
            case MismatchedInputException mismatch -> "has the wrong type; give " + describe(mismatch.getTargetType());
            default ->
                failure.getCause() instanceof InputCoercionException
                        ? "is out of range; give a whole number below 2147483648"
                        : "can't be read; see /api/v1/openapi.json for its type";
        };
    }

    private static String describe(@Nullable Class<?> type) {
        if (type == String.class) {
            return "a string";
        } else if (type == Integer.class) {
            return "a whole number, without quotes";
        } else if (type == Boolean.class) {
            return "true or false, without quotes";
        }
        return type != null && Collection.class.isAssignableFrom(type) ? "an array of strings" : "an object";
    }
}
