package dev.firepit.http.api.sandbox;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.Checkpoint;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.lifecycle.ForkService;
import dev.firepit.sandbox.lifecycle.LifecycleService;
import dev.firepit.sandbox.lifecycle.ResizeService;
import dev.firepit.sandbox.lifecycle.RollbackService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that pause, suspend, resume, resize, checkpoint, roll back and fork a sandbox. */
@Path("/api/v1/sandboxes/{id}")
@Tag(name = "State")
@RunOnVirtualThread
@RegisterForReflection
public final class LifecycleResource {
    private static final String FROM_DISK = "Boot from the saved disk, giving up the saved processes.";

    private final LifecycleService lifecycle;
    private final CheckpointService checkpoints;
    private final RollbackService rollbacks;
    private final ForkService forks;
    private final ResizeService resizes;
    private final DocumentAssembler documents;
    private final CurrentCaller caller;

    LifecycleResource(
            LifecycleService lifecycle,
            CheckpointService checkpoints,
            RollbackService rollbacks,
            ForkService forks,
            ResizeService resizes,
            DocumentAssembler documents,
            CurrentCaller caller) {
        this.lifecycle = lifecycle;
        this.checkpoints = checkpoints;
        this.rollbacks = rollbacks;
        this.forks = forks;
        this.resizes = resizes;
        this.documents = documents;
        this.caller = caller;
    }

    @RegisterForReflection
    public record Suspend(
            @Schema(description = "false keeps only the disk, so that it resumes by booting.") @Nullable
            Boolean memory) implements RequestDocument {}

    @RegisterForReflection
    public record Resume(
            @Schema(description = FROM_DISK) @Nullable Boolean fromDisk) implements RequestDocument {}

    @Schema(description = "A size that is absent stays as it is.")
    @RegisterForReflection
    public record Resize(
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,

            @Schema(description = "It can only grow.") @Nullable
            Integer diskMib,

            @Schema(description = "Allow a boot, which ends its processes. Other vCPUs or memory need one.") @Nullable
            Boolean reboot)
            implements RequestDocument {}

    @RegisterForReflection
    public record NewCheckpoint(
            @Schema(description = "full (the default) or disk.") @Nullable
            String kind,

            @Nullable String name,
            @Nullable Map<String, String> labels)
            implements RequestDocument {}

    @RegisterForReflection
    public record Rollback(
            @Schema(required = true, description = "An id, or a name in the sandbox's lineage.") @Nullable
            String checkpoint,

            @Schema(description = "First checkpoint the state that is left. Default: true.") @Nullable
            Boolean save,

            @Schema(description = FROM_DISK) @Nullable Boolean fromDisk)
            implements RequestDocument {}

    @RegisterForReflection
    public record RolledBack(
            @JsonUnwrapped SandboxDocument sandbox,

            @Schema(description = "The checkpoint of the state that was left.") @Nullable
            String saved) {}

    @RegisterForReflection
    public record Fork(
            @Schema(description = "1 (the default) to 100.") @Nullable
            Integer count,

            @Schema(description = "One child gets it; several get NAME-1 and so on. Default: the parent's, numbered.")
            @Nullable
            String name,

            @Schema(description = "Added to the parent's.") @Nullable
            Map<String, String> labels,

            @Schema(description = "Default: never, whatever the parent's.") @Nullable
            Integer ttlSeconds)
            implements RequestDocument {}

    @RegisterForReflection
    public record Children(@Schema(required = true) List<SandboxDocument> items) {}

    @POST
    @Path("pause")
    @Operation(operationId = "pauseSandbox", summary = "Hold a sandbox in memory, using no CPU")
    public SandboxDocument pause(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        return documents.of(lifecycle.pause(caller.sandbox(id)));
    }

    @POST
    @Path("suspend")
    @Operation(operationId = "suspendSandbox", summary = "Put a sandbox on the disk, and free its memory")
    public SandboxDocument suspend(@PathParam("id") String id, @RequestBody(required = false) Suspend body) {
        return documents.of(lifecycle.suspend(caller.sandbox(id), requireNonNullElse(body.memory, true)));
    }

    @POST
    @Path("resume")
    @Operation(operationId = "resumeSandbox", summary = "Make a sandbox run again")
    public SandboxDocument resume(@PathParam("id") String id, @RequestBody(required = false) Resume body) {
        return documents.of(lifecycle.resume(caller.sandbox(id), requireNonNullElse(body.fromDisk, false)));
    }

    @POST
    @Path("resize")
    @Operation(operationId = "resizeSandbox", summary = "Change a sandbox's vCPUs, memory or disk, and keep its files")
    public SandboxDocument resize(@PathParam("id") String id, Resize body) {
        return documents.of(resizes.resize(
                caller.sandbox(id), body.cpus, body.memoryMib, body.diskMib, requireNonNullElse(body.reboot, false)));
    }

    @POST
    @Path("checkpoints")
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(operationId = "createCheckpoint", summary = "Save a sandbox's state, and go on")
    public CheckpointDocument checkpoint(
            @PathParam("id") String id, @RequestBody(required = false) NewCheckpoint body) {
        var kind = switch (requireNonNullElse(body.kind, "full")) {
            case "full" -> Checkpoint.Kind.FULL;
            case "disk" -> Checkpoint.Kind.DISK;
            default ->
                throw FirepitException.invalid("kind", "'%s' is no kind; give full or disk".formatted(body.kind));
        };
        return documents.of(
                checkpoints.take(caller.sandbox(id), kind, body.name, requireNonNullElse(body.labels, Map.of())));
    }

    @POST
    @Path("rollback")
    @Operation(operationId = "rollBackSandbox", summary = "Put a sandbox back, or forward, to a checkpoint")
    public RolledBack rollBack(@PathParam("id") String id, Rollback body) {
        var result = rollbacks.rollBack(
                caller.sandbox(id),
                FieldChecks.required("checkpoint", body.checkpoint),
                requireNonNullElse(body.save, true) ? Optional.of(Map.of()) : Optional.empty(),
                requireNonNullElse(body.fromDisk, false));
        return new RolledBack(
                documents.of(result.sandbox()),
                result.saved().map(Checkpoint::id).orElse(null));
    }

    @POST
    @Path("fork")
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(operationId = "forkSandbox", summary = "Copy a sandbox with its running processes")
    public Children fork(@PathParam("id") String id, @RequestBody(required = false) Fork body) {
        var children = forks.fork(
                caller.sandbox(id),
                requireNonNullElse(body.count, 1),
                body.name,
                requireNonNullElse(body.labels, Map.of()),
                NewSandbox.ttl(body.ttlSeconds),
                Optional.empty());
        return new Children(documents.ofSandboxes(children));
    }
}
