package dev.firepit.base.telemetry;

import java.util.Locale;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Why something happened. Each thread has a current cause, which the events that it writes carry: the one set by {@link
 * #run}, or else its request.
 *
 * @param type the wire name of a {@link Type}, or of one that a newer host of the fleet knows
 * @param keyId absent, like {@code keyName}, unless a request came with an API key
 */
public record Cause(
        String type,
        @Nullable String request,
        @Nullable String keyId,
        @Nullable String keyName) {
    /** The kinds of cause. */
    public enum Type {
        REQUEST,
        /** A time limit ran out. */
        EXPIRY,
        IDLE,
        /** A rolling checkpoint was due. */
        SCHEDULE,
        /** The host or the tenant ran short of memory or disk, or has room again. */
        PRESSURE,
        /** Something that a program or the kernel in the sandbox did. */
        GUEST,
        CRASH,
        SHUTDOWN,
        DRAIN,
        /** A server found a VM gone, or brought a sandbox back after a shutdown or a move. */
        RECOVERY,
        /** A host of a fleet lost its lease, or got a new one. */
        LEASE,
        /** Any other work of the server's own. */
        SERVER;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private static final ThreadLocal<Cause> CURRENT = new ThreadLocal<>();

    public static Cause of(Type type) {
        return new Cause(type.wireName(), null, null, null);
    }

    public static Cause current() {
        Cause set = CURRENT.get();
        return set != null ? set : RequestContext.currentCause().orElseGet(() -> of(Type.SERVER));
    }

    /** Makes this the thread's cause during the step. */
    public void run(Runnable step) {
        var _ = call(() -> {
            step.run();
            return true;
        });
    }

    public <T> T call(Supplier<T> step) {
        Cause outer = CURRENT.get();
        CURRENT.set(this);
        try {
            return step.get();
        } finally {
            CURRENT.set(outer);
        }
    }
}
