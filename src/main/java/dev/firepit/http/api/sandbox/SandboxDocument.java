package dev.firepit.http.api.sandbox;

import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.sandbox.Sandbox;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A sandbox as the API shows it. It leaves out the environment, which often holds credentials. */
@Schema(
        name = "Sandbox",
        requiredProperties = {
            "id",
            "state",
            "host",
            "template",
            "cpus",
            "memoryMib",
            "diskMib",
            "labels",
            "network",
            "lineage",
            "createdAt"
        })
@RegisterForReflection
public record SandboxDocument(
        String id,
        @Nullable String name,

        @Schema(description = "running, paused, suspended, stopped, failed or lost; expect more.")
        String state,

        @Schema(description = "The id of the host that has it.")
        String host,

        @Schema(description = "Of the state that it is suspended to: " + DocumentAssembler.STORAGE) @Nullable
        String storage,

        String template,
        int cpus,
        int memoryMib,
        int diskMib,
        Map<String, String> labels,
        @Nullable PolicyDocument policy,
        NetworkDocument network,
        @Nullable IngressDocument ingress,

        @Schema(description = "The id of the first sandbox of its family.")
        String lineage,

        @Schema(description = "The checkpoint that it last took or came from.") @Nullable
        String checkpoint,

        @Nullable String forkedFrom,
        Instant createdAt,

        @Schema(description = "When it will be deleted. Absent: never.") @Nullable
        Instant expiresAt,

        @Schema(description = "Why it no longer runs.") @Nullable
        String failure,

        @Schema(description = "What may have been lost as it last started, or why the host has paused it.") @Nullable
        String notice,

        @Schema(description = "Absent if it has none.") @Nullable
        List<MountDocument> volumes) {
    static SandboxDocument of(
            Sandbox sandbox, NetworkPolicy network, @Nullable String storage, @Nullable List<MountRow> mounts) {
        return new SandboxDocument(
                sandbox.id().value(),
                sandbox.name(),
                sandbox.state().wireName(),
                sandbox.host(),
                storage,
                sandbox.template(),
                sandbox.size().cpus(),
                sandbox.size().memoryMib(),
                sandbox.size().diskMib(),
                sandbox.labels(),
                PolicyDocument.of(sandbox.policy()),
                NetworkDocument.of(network),
                IngressDocument.of(sandbox.ingress()),
                sandbox.lineage(),
                sandbox.checkpoint(),
                sandbox.forkedFrom(),
                sandbox.createdAt(),
                sandbox.expiresAt(),
                sandbox.failure(),
                sandbox.notice(),
                mounts == null ? null : mounts.stream().map(MountDocument::of).toList());
    }
}
