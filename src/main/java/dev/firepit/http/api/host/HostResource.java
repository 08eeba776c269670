package dev.firepit.http.api.host;

import dev.firepit.fleet.cluster.HostService;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.request.RequiresScope;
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
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that list, drain and remove hosts. */
@Path("/api/v1/hosts")
@Tag(name = "Hosts")
@RunOnVirtualThread
@RegisterForReflection
public final class HostResource {
    private final HostService hosts;

    HostResource(HostService hosts) {
        this.hosts = hosts;
    }

    @RegisterForReflection
    public record HostPage(
            @Schema(required = true) List<HostDocument> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    @Schema(requiredProperties = {"totalMemoryMib", "availableMemoryMib", "usedDiskMib", "availableDiskMib"})
    @RegisterForReflection
    public record HostUsage(
            long totalMemoryMib,
            long availableMemoryMib,
            @Schema(description = "In the store.") long usedDiskMib,

            @Schema(description = "With all that the store could still grow by.")
            long availableDiskMib) {}

    @GET
    @RequiresScope(value = Scope.READ, operator = true)
    @Operation(operationId = "listHosts", summary = "List hosts with their capacity, a page at a time")
    public HostPage list(
            @QueryParam("limit") @DefaultValue("100") int limit, @QueryParam("cursor") @Nullable String cursor) {
        var page = hosts.list(Optional.ofNullable(cursor), limit);
        return new HostPage(page.items().stream().map(HostDocument::of).toList(), page.next());
    }

    @GET
    @Path("{id}")
    @RequiresScope(value = Scope.READ, operator = true)
    @Operation(operationId = "getHost", summary = "Get a host, by its id or name")
    public HostDocument get(@PathParam("id") String id) {
        return HostDocument.of(hosts.get(id));
    }

    @GET
    @Path("{id}/usage")
    @RequiresScope(value = Scope.READ, operator = true)
    @Operation(operationId = "getHostUsage", summary = "Have a host measure its real memory and disk")
    public HostUsage usage(@PathParam("id") String id) {
        HostService.Usage usage = hosts.usage(id);
        return new HostUsage(
                usage.totalMemoryMib(), usage.availableMemoryMib(), usage.usedDiskMib(), usage.availableDiskMib());
    }

    @POST
    @Path("{id}/drain")
    @RequiresScope(value = Scope.ADMIN, operator = true)
    @Operation(operationId = "drainHost", summary = "Have a host take nothing new, and begin to move what it has")
    public HostDocument drain(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        return HostDocument.of(hosts.setDraining(id, true));
    }

    @POST
    @Path("{id}/undrain")
    @RequiresScope(value = Scope.ADMIN, operator = true)
    @Operation(operationId = "undrainHost", summary = "Have a host take sandboxes again")
    public HostDocument undrain(@PathParam("id") String id, @RequestBody(required = false) NoOptions body) {
        return HostDocument.of(hosts.setDraining(id, false));
    }

    @DELETE
    @Path("{id}")
    @RequiresScope(value = Scope.ADMIN, operator = true)
    @Operation(operationId = "deleteHost", summary = "Forget a host that is lost")
    public void delete(@PathParam("id") String id) {
        hosts.delete(id);
    }
}
