package dev.firepit.http.api.tenant;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.tenant.AuditTable;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import dev.firepit.tenant.audit.AuditLog;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.QueryParam;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The route that lists the audit log. */
@Path("/api/v1/audit")
@Tag(name = "Tenants")
@RunOnVirtualThread
@RegisterForReflection
public final class AuditResource {
    private final AuditLog log;
    private final CurrentCaller caller;

    AuditResource(AuditLog log, CurrentCaller caller) {
        this.log = log;
        this.caller = caller;
    }

    @Schema(requiredProperties = {"id", "time", "tenant", "address", "method", "path", "made"})
    @RegisterForReflection
    public record AuditLine(
            @Schema(description = "The request's.") String id,
            Instant time,
            String tenant,

            @Schema(description = "Absent for a sandbox's token or a signed URL.") @Nullable
            String keyId,

            @Nullable String keyName,
            @Nullable String sandbox,
            String address,
            String method,
            String path,

            @Schema(description = "Absent if the client left first.") @Nullable
            Integer status,

            @Schema(description = "The ids of what the call made.")
            List<String> made) {
        static AuditLine of(AuditTable.Row row) {
            return new AuditLine(
                    row.id(),
                    row.time(),
                    row.tenantName(),
                    row.keyId(),
                    row.keyName(),
                    row.sandbox(),
                    row.address(),
                    row.method(),
                    row.path(),
                    row.status(),
                    row.made());
        }
    }

    @RegisterForReflection
    public record AuditPage(
            @Schema(required = true) List<AuditLine> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    @GET
    @RequiresScope(Scope.ADMIN)
    @Operation(
            operationId = "listAudit",
            summary = "List who did what, newest first; for an operator who names no tenant, in all of them")
    public AuditPage list(
            @QueryParam("limit") @DefaultValue("100") int limit, @QueryParam("cursor") @Nullable String cursor) {
        Page<AuditTable.Row> page = log.list(caller.caller(), Optional.ofNullable(cursor), limit);
        return new AuditPage(page.items().stream().map(AuditLine::of).toList(), page.next());
    }
}
