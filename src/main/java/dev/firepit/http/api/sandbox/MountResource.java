package dev.firepit.http.api.sandbox;

import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.lifecycle.MountService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that add and remove a sandbox's mounts. */
@Path("/api/v1/sandboxes/{id}/volumes")
@Tag(name = "Volumes")
@RunOnVirtualThread
@RegisterForReflection
public final class MountResource {
    private final MountService mounts;
    private final DocumentAssembler documents;
    private final CurrentCaller caller;

    MountResource(MountService mounts, DocumentAssembler documents, CurrentCaller caller) {
        this.mounts = mounts;
        this.documents = documents;
        this.caller = caller;
    }

    @POST
    @Operation(operationId = "mountVolume", summary = "Mount a volume in a running sandbox")
    public SandboxDocument add(@PathParam("id") String id, MountDocument body) {
        return documents.of(mounts.add(caller.sandbox(id), body.toRequest("")));
    }

    @DELETE
    @Operation(operationId = "unmountVolume", summary = "Take a volume away from a sandbox, in any state")
    public void remove(
            @PathParam("id") String id,
            @QueryParam("path") @Parameter(required = true, description = "Where it is mounted.") @Nullable
                    String path) {
        mounts.remove(caller.sandbox(id), FieldChecks.required("path", path));
    }
}
