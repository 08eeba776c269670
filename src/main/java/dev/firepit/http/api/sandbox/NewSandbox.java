package dev.firepit.http.api.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.sandbox.SandboxRequest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A request to create a sandbox. */
@RegisterForReflection
public record NewSandbox(
        @Schema(description = "Unique in the tenant. Every route takes it in place of the id.") @Nullable
        String name,

        @Schema(description = "Default: base.") @Nullable String template,

        @Schema(description = "Start from this checkpoint, in place of a template. Its size is the default.") @Nullable
        String checkpoint,

        @Schema(description = "Boot the checkpoint's disk, and leave its memory.") @Nullable
        Boolean fromDisk,

        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,

        @Schema(description = "Variables for every command.") @Nullable
        Map<String, String> env,

        @Nullable Map<String, String> labels,
        @Nullable PolicyDocument policy,
        @Nullable NetworkDocument network,
        @Nullable IngressDocument ingress,

        @Schema(description = "Delete the sandbox after this long. Default: never.") @Nullable
        Integer ttlSeconds,

        @Nullable List<MountDocument> volumes)
        implements RequestDocument {
    SandboxRequest toRequest() {
        return new SandboxRequest(
                name,
                template,
                checkpoint,
                requireNonNullElse(fromDisk, false),
                cpus,
                memoryMib,
                diskMib,
                FieldChecks.environment(env),
                requireNonNullElse(labels, Map.of()),
                PolicyDocument.toPolicy(policy),
                NetworkDocument.toPolicy(network),
                IngressDocument.toIngress(ingress),
                ttl(ttlSeconds),
                MountDocument.toRequests(volumes));
    }

    static @Nullable Duration ttl(@Nullable Integer seconds) {
        return seconds == null ? null : Duration.ofSeconds(seconds);
    }
}
