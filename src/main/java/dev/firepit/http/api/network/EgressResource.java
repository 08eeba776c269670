package dev.firepit.http.api.network;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.EgressRecheck;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.stream.StreamEventWriter;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Context;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes for a sandbox's network policy and its egress log. */
@Path("/api/v1/sandboxes/{id}")
@Tag(name = "Network")
@RunOnVirtualThread
@RegisterForReflection
public final class EgressResource {
    private static final String CURSOR = "Only the lines after the one with this number.";
    private static final String DECISION = "allowed or refused.";
    private static final String RECHECK = "Add to refusals what the present policy would decide.";

    private final NetworkService networks;
    private final PolicyETags versions;
    private final CurrentCaller caller;

    EgressResource(NetworkService networks, PolicyETags versions, CurrentCaller caller) {
        this.networks = networks;
        this.versions = versions;
        this.caller = caller;
    }

    @RegisterForReflection
    public record EgressPage(
            @Schema(required = true) List<EgressDocument> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @GET
    @Path("network")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getNetwork", summary = "Get a sandbox's network policy")
    public NetworkDocument get(@PathParam("id") String id) {
        return versions.reply(networks.policy(caller.sandbox(id)));
    }

    @PUT
    @Path("network")
    @Operation(operationId = "setNetwork", summary = "Replace it, closing the flows that it now forbids")
    public NetworkDocument replace(@PathParam("id") String id, NetworkDocument body) {
        return versions.reply(networks.change(caller.sandbox(id), body.toReplacement(), versions.precondition()));
    }

    @POST
    @Path("network/add")
    @Operation(operationId = "addToNetwork", summary = "Add to it, closing the flows that it now forbids")
    public NetworkDocument add(@PathParam("id") String id, NetworkDocument body) {
        return versions.reply(networks.change(caller.sandbox(id), body.toAddition(), versions.precondition()));
    }

    @GET
    @Path("egress")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listEgress", summary = "List the egress log, oldest first, even of a deleted sandbox")
    public EgressPage list(
            @PathParam("id") String id,
            @QueryParam("decision") @Parameter(description = DECISION) @Nullable String decision,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor,
            @QueryParam("recheck") @DefaultValue("false") @Parameter(description = RECHECK) boolean recheck) {
        List<EgressDocument> items = read(caller.sandbox(id), decision, cursor, limit, recheck);
        return new EgressPage(items, Page.nextInLog(items, limit, EgressDocument::number));
    }

    @GET
    @Path("egress/follow")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "followEgress", summary = "Stream the egress log until the sandbox is deleted")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = StreamEventWriter.MEDIA_TYPE,
                            schema = @Schema(implementation = EgressEvent.class)))
    public void follow(
            @PathParam("id") String id,
            @QueryParam("decision") @Parameter(description = DECISION) @Nullable String decision,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor,
            @QueryParam("recheck") @DefaultValue("false") @Parameter(description = RECHECK) boolean recheck,
            @Context RoutingContext context) {
        SandboxId sandbox = caller.sandbox(id);
        // This read refuses a wrong id or decision. Once the stream has begun, a deleted sandbox without a log only
        // ends it.
        read(sandbox, decision, cursor, 1, false);
        StreamEventWriter.follow(
                HttpExchange.of(context),
                cursor,
                after -> networks.hasLog(sandbox)
                        ? read(sandbox, decision, after, StreamEventWriter.FOLLOW_BATCH_SIZE, recheck)
                        : List.<EgressDocument>of(),
                EgressDocument::number,
                EgressEvent::of,
                () -> networks.exists(sandbox));
    }

    private List<EgressDocument> read(SandboxId id, @Nullable String decision, long after, int limit, boolean recheck) {
        if (decision != null && !decision.matches("allowed|refused")) {
            throw FirepitException.invalid("decision", "must be allowed or refused");
        }
        List<EgressLog.NumberedEntry> lines = networks.log(
                id, after, limit, line -> decision == null || decision.equals(EgressDocument.decision(line)));
        Optional<EgressRecheck> policy = recheck && !lines.isEmpty() ? networks.recheck(id) : Optional.empty();
        return lines.stream().map(line -> EgressDocument.of(line, policy)).toList();
    }
}
