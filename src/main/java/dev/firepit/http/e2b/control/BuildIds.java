package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.host.Ids;
import java.math.BigInteger;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * E2B's clients insist that a build's id is a UUID, so a Firepit build id is sent as the UUID with the same numeric
 * value.
 */
final class BuildIds {
    private static final int RADIX = 36;
    private static final String UUID_FORM = "\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}";

    private BuildIds() {}

    /** A built-in template has no build, and gets the nil UUID. */
    static String toWire(@Nullable String id) {
        var number = new BigInteger(requireNonNullElse(id, "0"), RADIX);
        return new UUID(number.shiftRight(Long.SIZE).longValue(), number.longValue()).toString();
    }

    /** Converts a UUID back to a build id, and returns any other text unchanged. */
    static String fromWire(String text) {
        if (!text.matches(UUID_FORM)) {
            return text;
        }
        String digits = new BigInteger(text.replace("-", ""), 16).toString(RADIX);
        return "0".repeat(Math.max(0, Ids.LENGTH - digits.length())) + digits;
    }

    /** Converts the build id in a reference of the form {@code NAME:BUILD}. */
    static String inReference(String text) {
        int colon = text.lastIndexOf(':');
        return colon < 0 ? text : text.substring(0, colon + 1) + fromWire(text.substring(colon + 1));
    }
}
