package dev.firepit.http.api.request;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Checks that fields and query parameters share. Each returns the value that passed. */
public final class FieldChecks {
    private FieldChecks() {}

    public static <T> T required(String field, @Nullable T value) {
        if (value == null) {
            throw FirepitException.invalid(field, "is missing; this route needs it");
        }
        return value;
    }

    /** For a string that is passed to Linux, which can't take a NUL character. */
    public static String withoutNul(String field, String value) {
        if (value.indexOf('\0') >= 0) {
            throw FirepitException.invalid(field, "holds a NUL character, which Linux can't pass on; remove it");
        }
        return wellFormed(field, value);
    }

    /** JSON can spell half of a surrogate pair, which would reach the guest as a question mark. */
    public static String wellFormed(String field, String value) {
        if (value.codePoints().anyMatch(point -> Character.getType(point) == Character.SURROGATE)) {
            throw FirepitException.invalid(field, "holds half of a surrogate pair; send whole characters");
        }
        return value;
    }

    public static String name(String field, String value) {
        if (value.isEmpty()) {
            throw FirepitException.invalid(field, "is empty; give it a value, or leave it out");
        }
        return withoutNul(field, value);
    }

    public static int within(String field, int value, int min, int max) {
        if (value < min || value > max) {
            throw FirepitException.invalid(field, "is %d; give a number from %d to %d".formatted(value, min, max));
        }
        return value;
    }

    public static Map<String, String> environment(@Nullable Map<String, String> env) {
        Map<String, String> variables = requireNonNullElse(env, Map.of());
        variables.forEach((name, value) -> wellFormed("env." + wellFormed("env", name), value));
        return variables;
    }
}
