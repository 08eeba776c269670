package dev.firepit.http.api.volume;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import dev.firepit.volume.VolumeService;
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
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that create, copy, list and delete volumes. */
@Path("/api/v1/volumes")
@Tag(name = "Volumes")
@RunOnVirtualThread
@RegisterForReflection
public final class VolumeResource {
    private static final String NAME = "1 to 63 letters, digits, hyphens or underscores.";

    private final VolumeService volumes;
    private final CurrentCaller caller;

    VolumeResource(VolumeService volumes, CurrentCaller caller) {
        this.volumes = volumes;
        this.caller = caller;
    }

    @RegisterForReflection
    public record NewVolume(
            @Schema(required = true, description = NAME) @Nullable
            String name,

            @Schema(description = "The most that it may use. Default: no limit, or for a clone its source's.") @Nullable
            Integer sizeMib)
            implements RequestDocument {}

    @RegisterForReflection
    public record NewVolumeSnapshot(
            @Schema(required = true, description = NAME) @Nullable
            String name) implements RequestDocument {}

    @RegisterForReflection
    public record VolumePage(
            @Schema(required = true) List<VolumeDocument> items,
            @Nullable String next) {}

    @POST
    @ResponseStatus(201)
    @Operation(operationId = "createVolume", summary = "Make an empty volume")
    @APIResponse(responseCode = "201", description = "Created")
    public VolumeDocument create(NewVolume body) {
        return VolumeDocument.of(
                volumes.create(caller.tenant(), FieldChecks.required("name", body.name), body.sizeMib));
    }

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listVolumes", summary = "List volumes, oldest first, a page at a time")
    public VolumePage list(
            @QueryParam("limit") @DefaultValue("100") int limit, @QueryParam("cursor") @Nullable String cursor) {
        Page<Volume> page = volumes.list(caller.tenant(), Optional.ofNullable(cursor), limit);
        return new VolumePage(page.items().stream().map(VolumeDocument::of).toList(), page.next());
    }

    @GET
    @Path("{name}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getVolume", summary = "Get a volume")
    public VolumeDocument get(@PathParam("name") String name) {
        return VolumeDocument.of(volumes.get(caller.tenant(), name));
    }

    @DELETE
    @Path("{name}")
    @Operation(operationId = "deleteVolume", summary = "Delete a volume and its files, harming no copy of it")
    public void delete(@PathParam("name") String name) {
        volumes.delete(volumes.named(caller.tenant(), name));
    }

    @POST
    @Path("{name}/snapshot")
    @ResponseStatus(201)
    @Operation(operationId = "snapshotVolume", summary = "Make a read-only copy of a volume")
    @APIResponse(responseCode = "201", description = "Created")
    public VolumeDocument snapshot(@PathParam("name") String source, NewVolumeSnapshot body) {
        return VolumeDocument.of(volumes.copy(
                volumes.named(caller.tenant(), source), FieldChecks.required("name", body.name), null, true));
    }

    @POST
    @Path("{name}/clone")
    @ResponseStatus(201)
    @Operation(operationId = "cloneVolume", summary = "Make a writable copy of a volume or of a snapshot")
    @APIResponse(responseCode = "201", description = "Created")
    public VolumeDocument makeClone(@PathParam("name") String source, NewVolume body) {
        return VolumeDocument.of(volumes.copy(
                volumes.named(caller.tenant(), source), FieldChecks.required("name", body.name), body.sizeMib, false));
    }
}
