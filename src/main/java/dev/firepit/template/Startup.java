package dev.firepit.template;

import dev.firepit.egress.NetworkPolicy;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * What runs in a template once, before it is captured. Both commands are shell scripts.
 *
 * @param start left running
 * @param ready run again and again until it succeeds
 * @param network what both may reach meanwhile
 */
@RegisterForReflection
public record Startup(@Nullable String start, @Nullable String ready, int timeoutSeconds, NetworkPolicy network) {
    public static final int DEFAULT_TIMEOUT_SECONDS = 300;
    public static final Startup NONE = new Startup(null, null, DEFAULT_TIMEOUT_SECONDS, NetworkPolicy.NOTHING);

    public boolean isEmpty() {
        return start == null && ready == null;
    }
}
