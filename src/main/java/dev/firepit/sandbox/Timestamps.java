package dev.firepit.sandbox;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** Times at the catalog's precision, so that a record reads the same when it is made and later. */
public final class Timestamps {
    private Timestamps() {}

    public static Instant now() {
        return Instant.now().truncatedTo(ChronoUnit.MILLIS);
    }

    public static @Nullable Instant expiry(@Nullable Duration ttl) {
        return ttl == null ? null : now().plus(ttl);
    }
}
