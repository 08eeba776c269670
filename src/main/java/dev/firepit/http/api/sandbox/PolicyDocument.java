package dev.firepit.http.api.sandbox;

import dev.firepit.sandbox.LifecyclePolicy;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A sandbox's lifecycle policy, in requests and in replies. */
@Schema(name = "Policy", description = "What is done to a sandbox without being asked.")
@RegisterForReflection
public record PolicyDocument(
        @Nullable Integer pauseAfterIdleSeconds,
        @Nullable Integer suspendAfterIdleSeconds,

        @Schema(description = "Resume for a command or file call. Default: true with an idle time, else false.")
        @Nullable
        Boolean wakeOnRequest,

        @Schema(description = "Take a full checkpoint this often while running.") @Nullable
        Integer checkpointEverySeconds,

        @Schema(description = "How many of those to keep. Default: 5.") @Nullable
        Integer keepCheckpoints,

        @Schema(description = "What the end of its time to live does: delete (the default), suspend or suspendDisk.")
        @Nullable
        String onExpiry,

        @Schema(description = "With this, a suspend clears the time to live, and a resume sets it to this.") @Nullable
        Integer resumeTtlSeconds) {
    static @Nullable PolicyDocument of(LifecyclePolicy policy) {
        return policy.equals(LifecyclePolicy.NONE)
                ? null
                : new PolicyDocument(
                        policy.pauseAfterIdleSeconds(),
                        policy.suspendAfterIdleSeconds(),
                        policy.wakeOnRequest(),
                        policy.checkpointEverySeconds(),
                        policy.keepCheckpoints(),
                        policy.onExpiry(),
                        policy.resumeTtlSeconds());
    }

    static LifecyclePolicy toPolicy(@Nullable PolicyDocument document) {
        return document == null
                ? LifecyclePolicy.NONE
                : new LifecyclePolicy(
                        document.pauseAfterIdleSeconds,
                        document.suspendAfterIdleSeconds,
                        document.wakeOnRequest,
                        document.checkpointEverySeconds,
                        document.keepCheckpoints,
                        document.onExpiry,
                        document.resumeTtlSeconds);
    }
}
