package dev.firepit.http.api.tenant;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.tenant.Quota;
import dev.firepit.tenant.Scope;
import dev.firepit.tenant.TenantService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.PATCH;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes with which the operator manages tenants. */
@Path("/api/v1/tenants")
@Tag(name = "Tenants")
@RunOnVirtualThread
@RegisterForReflection
public final class TenantResource {
    private static final String PRIVATE = "Rules for the private hosts that its sandboxes' own rules may open.";

    private final TenantService tenants;
    private final TenantDocumentAssembler documents;

    TenantResource(TenantService tenants, TenantDocumentAssembler documents) {
        this.tenants = tenants;
        this.documents = documents;
    }

    @RegisterForReflection
    public record NewTenant(
            @Schema(required = true) @Nullable String name,
            @Nullable QuotaDocument quota,
            @Schema(description = PRIVATE) @Nullable List<String> privateHosts)
            implements RequestDocument {}

    @Schema(description = "Fields that are absent stay as they are.")
    @RegisterForReflection
    public record TenantPatch(
            @Schema(description = "Replaces the whole quota.") @Nullable
            QuotaDocument quota,

            @Schema(description = PRIVATE) @Nullable List<String> privateHosts)
            implements RequestDocument {}

    @RegisterForReflection
    public record TenantList(@Schema(required = true) List<TenantDocument> items) {}

    @POST
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @RequiresScope(value = Scope.ADMIN, operator = true)
    @Operation(operationId = "createTenant", summary = "Make a tenant")
    public TenantDocument create(NewTenant body) {
        return documents.withStorage(tenants.create(
                FieldChecks.required("name", body.name),
                body.quota == null ? Quota.NONE : body.quota.toQuota(),
                requireNonNullElse(body.privateHosts, List.of())));
    }

    @GET
    @RequiresScope(value = Scope.READ, operator = true)
    @Operation(operationId = "listTenants", summary = "List tenants, without their stored bytes")
    public TenantList list() {
        return new TenantList(
                tenants.all().stream().map(documents::withoutStorage).toList());
    }

    @GET
    @Path("{name}")
    @RequiresScope(value = Scope.READ, operator = true)
    @Operation(operationId = "getTenant", summary = "Get a tenant, with its quota and what it holds")
    public TenantDocument get(@PathParam("name") String name) {
        return documents.withStorage(tenants.named(name));
    }

    @PATCH
    @Path("{name}")
    @RequiresScope(value = Scope.ADMIN, operator = true)
    @Operation(operationId = "updateTenant", summary = "Change a tenant's quota or private hosts")
    public TenantDocument update(@PathParam("name") String name, TenantPatch body) {
        return documents.withStorage(tenants.update(
                name,
                Optional.ofNullable(body.quota).map(QuotaDocument::toQuota),
                Optional.ofNullable(body.privateHosts)));
    }

    @DELETE
    @Path("{name}")
    @RequiresScope(value = Scope.ADMIN, operator = true)
    @Operation(operationId = "deleteTenant", summary = "Delete a tenant that holds nothing, and its keys")
    public void delete(@PathParam("name") String name) {
        tenants.delete(name);
    }
}
