package dev.firepit.http.api.network;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.approval.Approval;
import dev.firepit.egress.approval.PendingApprovals;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.approval.ApprovalService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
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
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that show and answer the requests which wait for approval. */
@Path("/api/v1/approvals")
@Tag(name = "Network")
@RunOnVirtualThread
@RegisterForReflection
public final class ApprovalResource {
    private final PendingApprovals approvals;
    private final ApprovalService service;
    private final CurrentCaller caller;

    ApprovalResource(PendingApprovals approvals, ApprovalService service, CurrentCaller caller) {
        this.approvals = approvals;
        this.service = service;
        this.caller = caller;
    }

    @RegisterForReflection
    public record ApprovalPage(
            @Schema(required = true) List<ApprovalDocument> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @RegisterForReflection
    public record ApprovalAnswer(
            @Schema(
                    required = true,
                    enumeration = {"allow", "deny"})
            @Nullable
            String decision,

            @Schema(description = "Whether to add the approval's `alwaysRule` to the sandbox's allow or deny rules.")
            @Nullable
            Boolean always)
            implements RequestDocument {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listApprovals", summary = "List the requests that wait for approval, oldest first")
    public ApprovalPage list(
            @QueryParam("sandbox") @Parameter(description = "Only this sandbox's.") @Nullable String sandbox,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Nullable String cursor) {
        Page<Approval> page =
                approvals.list(caller.tenant(), caller.sandboxFilter(sandbox), Optional.ofNullable(cursor), limit);
        return new ApprovalPage(page.items().stream().map(this::document).toList(), page.next());
    }

    @GET
    @Path("{id}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getApproval", summary = "Get a request that waits for approval")
    public ApprovalDocument get(@PathParam("id") String id) {
        return document(approvals.get(caller.tenant(), id));
    }

    @POST
    @Path("{id}")
    @Operation(operationId = "answerApproval", summary = "Let the request go on, or refuse it")
    public ApprovalDocument answer(@PathParam("id") String id, ApprovalAnswer body) {
        boolean allow = switch (FieldChecks.required("decision", body.decision())) {
            case "allow" -> true;
            case "deny" -> false;
            default -> throw FirepitException.invalid("decision", "must be allow or deny");
        };
        return document(service.answer(caller.caller(), id, allow, Boolean.TRUE.equals(body.always())));
    }

    private ApprovalDocument document(Approval approval) {
        return ApprovalDocument.of(approval, caller.caller().has(Scope.USE));
    }
}
