package dev.firepit.api;

import dev.firepit.egress.Egress;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

@Path("/api/v1/whoami")
@Tag(name = "Tenants")
@RunOnVirtualThread
@RegisterForReflection
public final class WhoamiResource {
    private final TenantDocuments documents;
    private final Egress egress;
    private final Asker asker;

    WhoamiResource(TenantDocuments documents, Egress egress, Asker asker) {
        this.documents = documents;
        this.egress = egress;
        this.asker = asker;
    }

    public record Whoami(
            @Schema(required = true) KeyDocument key,
            @Schema(required = true) TenantDocument tenant) {}

    @GET
    @Needs(Scope.READ)
    @Operation(operationId = "whoami", summary = "Get the caller's key and tenant, with its quota and what it holds")
    public Whoami get() {
        Caller caller = asker.caller();
        return new Whoami(KeyDocument.of(caller.key(), null, egress), documents.measured(caller.tenant()));
    }
}
