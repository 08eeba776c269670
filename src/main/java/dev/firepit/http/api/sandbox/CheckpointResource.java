package dev.firepit.http.api.sandbox;

import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that list, keep and delete checkpoints. */
@Path("/api/v1/checkpoints")
@Tag(name = "Checkpoints")
@RunOnVirtualThread
@RegisterForReflection
public final class CheckpointResource {
    private final CheckpointService checkpoints;
    private final DocumentAssembler documents;
    private final CurrentCaller caller;

    CheckpointResource(CheckpointService checkpoints, DocumentAssembler documents, CurrentCaller caller) {
        this.checkpoints = checkpoints;
        this.documents = documents;
        this.caller = caller;
    }

    @RegisterForReflection
    public record CheckpointPage(
            @Schema(required = true) List<CheckpointDocument> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listCheckpoints", summary = "List checkpoints, oldest first, a page at a time")
    public CheckpointPage list(
            @QueryParam("sandbox") @Nullable String sandbox,
            @QueryParam("lineage") @Nullable String lineage,
            @QueryParam("name") @Nullable String name,
            @QueryParam("label") @Parameter(description = SandboxResource.LABEL) List<String> labels,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Nullable String cursor) {
        var filter = new CheckpointService.Filter(
                caller.sandboxFilter(sandbox),
                caller.sandboxFilter(lineage),
                Optional.ofNullable(name),
                SandboxResource.labels(labels));
        var page = checkpoints.list(caller.tenant(), filter, Optional.ofNullable(cursor), limit);
        return new CheckpointPage(documents.ofCheckpoints(page.items()), page.next());
    }

    @GET
    @Path("{id}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getCheckpoint", summary = "Get a checkpoint")
    public CheckpointDocument get(@PathParam("id") String id) {
        return documents.of(checkpoints.get(caller.tenant(), id));
    }

    @POST
    @Path("{id}/keep")
    @Operation(operationId = "keepCheckpoint", summary = "Keep an automatic checkpoint until it is deleted")
    public CheckpointDocument keep(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        return documents.of(checkpoints.keep(caller.tenant(), id));
    }

    @DELETE
    @Path("{id}")
    @Operation(operationId = "deleteCheckpoint", summary = "Delete a checkpoint, harming no other")
    public void delete(@PathParam("id") String id) {
        checkpoints.delete(caller.tenant(), id);
    }
}
