package dev.firepit.http.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** One argument of a tool: what the model is told, and the check of what it sends. */
record ToolParameter(
        String name, Map<String, Object> schema, boolean required, Predicate<Object> accepts, String expected) {
    /** A name, a path or a command, which is passed to Linux and so can't hold a NUL. */
    static ToolParameter text(String name, String description) {
        return new ToolParameter(
                name,
                Map.of("type", "string", "description", description),
                true,
                value -> isWellFormed(value)
                        && value instanceof String text
                        && !text.isEmpty()
                        && text.indexOf('\0') < 0,
                "a string that isn't empty and has no NUL");
    }

    static ToolParameter anyText(String name, String description) {
        return new ToolParameter(
                name,
                Map.of("type", "string", "description", description),
                true,
                ToolParameter::isWellFormed,
                "a string of whole characters");
    }

    static ToolParameter choice(String name, List<String> choices, String description) {
        return new ToolParameter(
                name,
                Map.of("type", "string", "enum", choices, "description", description),
                false,
                choices::contains,
                "one of " + String.join(", ", choices));
    }

    static ToolParameter number(String name, int min, int max, String description) {
        return new ToolParameter(
                name,
                Map.of("type", "integer", "minimum", min, "maximum", max, "description", description),
                false,
                value -> value instanceof Integer number && number >= min && number <= max,
                "a whole number from %d to %d".formatted(min, max));
    }

    static ToolParameter flag(String name, String description) {
        return new ToolParameter(
                name,
                Map.of("type", "boolean", "description", description),
                false,
                Boolean.class::isInstance,
                "true or false");
    }

    ToolParameter optional() {
        return new ToolParameter(name, schema, false, accepts, expected);
    }

    private static boolean isWellFormed(Object value) {
        return value instanceof String text && UTF_8.newEncoder().canEncode(text);
    }
}
