package dev.firepit.sandbox;

import static dev.firepit.base.error.FirepitException.invalid;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.host.StoredJson;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the server does to a sandbox automatically. An absent value means never, or the default. */
@RegisterForReflection
public record LifecyclePolicy(
        @Nullable Integer pauseAfterIdleSeconds,
        @Nullable Integer suspendAfterIdleSeconds,
        @Nullable Boolean wakeOnRequest,
        @Nullable Integer checkpointEverySeconds,
        @Nullable Integer keepCheckpoints,
        @Nullable String onExpiry,
        @Nullable Integer resumeTtlSeconds) {
    public static final LifecyclePolicy NONE = new LifecyclePolicy(null, null, null, null, null, null, null);

    /** The values of {@code onExpiry}. */
    public static final String DELETE = "delete";

    public static final String SUSPEND = "suspend";
    public static final String SUSPEND_DISK = "suspendDisk";

    private static final int DEFAULT_KEPT = 5;

    public LifecyclePolicy {
        RequestLimits.checkRange("policy.pauseAfterIdleSeconds", pauseAfterIdleSeconds, 1, Integer.MAX_VALUE);
        RequestLimits.checkRange("policy.suspendAfterIdleSeconds", suspendAfterIdleSeconds, 1, Integer.MAX_VALUE);
        RequestLimits.checkRange("policy.checkpointEverySeconds", checkpointEverySeconds, 1, Integer.MAX_VALUE);
        RequestLimits.checkRange("policy.keepCheckpoints", keepCheckpoints, 1, 1000);
        RequestLimits.checkRange(
                "policy.resumeTtlSeconds", resumeTtlSeconds, 1, (int) RequestLimits.MAX_TTL.toSeconds());
        if (onExpiry != null && !List.of(DELETE, SUSPEND, SUSPEND_DISK).contains(onExpiry)) {
            throw invalid("policy.onExpiry", "must be delete, suspend or suspendDisk");
        }
        if (pauseAfterIdleSeconds != null
                && suspendAfterIdleSeconds != null
                && suspendAfterIdleSeconds <= pauseAfterIdleSeconds) {
            throw invalid(
                    "policy.suspendAfterIdleSeconds", "must be later than the pause; both count from the last use");
        }
        if (keepCheckpoints != null && checkpointEverySeconds == null) {
            throw invalid("policy.keepCheckpoints", "counts rolling checkpoints; set checkpointEverySeconds too");
        }
    }

    /** Whether a request resumes the sandbox. By default it does if the policy pauses or suspends it when idle. */
    public boolean wakes() {
        return requireNonNullElse(wakeOnRequest, pauseAfterIdleSeconds != null || suspendAfterIdleSeconds != null);
    }

    public boolean suspendsOnExpiry() {
        return onExpiry != null && !onExpiry.equals(DELETE);
    }

    public int checkpointsKept() {
        return requireNonNullElse(keepCheckpoints, DEFAULT_KEPT);
    }

    public @Nullable String toColumn() {
        return equals(NONE) ? null : new String(StoredJson.bytes(this), UTF_8);
    }

    public static LifecyclePolicy ofColumn(@Nullable String json) {
        return json == null ? NONE : StoredJson.ofColumn(json, LifecyclePolicy.class);
    }
}
