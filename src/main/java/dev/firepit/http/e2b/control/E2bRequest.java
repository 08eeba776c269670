package dev.firepit.http.e2b.control;

import dev.firepit.base.error.FirepitException;
import org.jspecify.annotations.Nullable;

/** A record that a client sends to E2B's control plane as JSON. {@link E2bRequestReader} reads it. */
public interface E2bRequest {
    /** Unless this is true, an unknown field that isn't null or empty is refused. */
    default boolean ignoresUnknownFields() {
        return false;
    }

    static String required(String field, @Nullable String value) {
        if (value == null) {
            throw FirepitException.invalid(field, "is missing");
        }
        return value;
    }
}
