package dev.firepit.sandbox.template;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firepit.egress.policy.NetworkPolicy;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * What runs in a template's VM before a sandbox gets it. Both commands are shell scripts.
 *
 * @param start the command that is left running
 * @param ready the check that is repeated until it succeeds
 * @param network what both may reach meanwhile
 * @param once whether they run before the template is captured, so that its sandboxes share the process's memory
 */
@RegisterForReflection
public record StartCommand(
        @Nullable String start,
        @Nullable String ready,
        int timeoutSeconds,
        NetworkPolicy network,
        // Left out when false, so that stored templates with no start command keep their fingerprints.
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean once) {
    public static final int DEFAULT_TIMEOUT_SECONDS = 300;
    public static final StartCommand NONE =
            new StartCommand(null, null, DEFAULT_TIMEOUT_SECONDS, NetworkPolicy.NOTHING, false);

    public boolean isEmpty() {
        return start == null && ready == null;
    }

    /** A readiness check alone leaves no process to share, so it runs before the capture. */
    public boolean runsPerSandbox() {
        return start != null && !once;
    }
}
