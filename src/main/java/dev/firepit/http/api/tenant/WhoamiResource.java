package dev.firepit.http.api.tenant;

import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.Scope;
import dev.firepit.volume.mount.MountResolver;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The route that describes the caller's own key and tenant. */
@Path("/api/v1/whoami")
@Tag(name = "Tenants")
@RunOnVirtualThread
@RegisterForReflection
public final class WhoamiResource {
    private final TenantDocumentAssembler documents;
    private final NetworkPolicyService egress;
    private final CurrentCaller currentCaller;
    private final MountResolver mounts;

    WhoamiResource(
            TenantDocumentAssembler documents,
            NetworkPolicyService egress,
            CurrentCaller currentCaller,
            MountResolver mounts) {
        this.mounts = mounts;
        this.documents = documents;
        this.egress = egress;
        this.currentCaller = currentCaller;
    }

    @RegisterForReflection
    public record Whoami(
            @Schema(required = true) KeyDocument key,
            @Schema(required = true) TenantDocument tenant) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "whoami", summary = "Get the caller's key and tenant, with its quota and what it holds")
    public Whoami get() {
        Caller caller = currentCaller.caller();
        return new Whoami(
                KeyDocument.of(caller.key(), null, egress, mounts.ofKey(caller.key())),
                documents.withStorage(caller.tenant()));
    }
}
