package dev.firepit.api;

import dev.firepit.error.FirepitException;
import dev.firepit.sandbox.Networks;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.web.Exchange;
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
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

@Path("/api/v1/sandboxes/{id}")
@Tag(name = "Network")
@RunOnVirtualThread
@RegisterForReflection
public final class EgressResource {
    private static final Duration FOLLOW_PAUSE = Duration.ofMillis(200);
    private static final int FOLLOW_STEP = 500;
    private static final String CURSOR = "Only the lines after the one with this number.";
    private static final String DECISION = "allowed or refused.";

    private final Networks networks;

    EgressResource(Networks networks) {
        this.networks = networks;
    }

    public record EgressPage(
            @Schema(required = true) List<EgressDocument> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @GET
    @Path("network")
    @Operation(operationId = "getNetwork", summary = "Get a sandbox's network policy")
    public NetworkDocument get(@PathParam("id") String id) {
        return NetworkDocument.of(networks.policy(new SandboxId(id)));
    }

    @PUT
    @Path("network")
    @Operation(operationId = "setNetwork", summary = "Replace it, closing the flows that it now forbids")
    public NetworkDocument replace(@PathParam("id") String id, NetworkDocument body) {
        return NetworkDocument.of(networks.replace(new SandboxId(id), NetworkDocument.toPolicy(body)));
    }

    @POST
    @Path("network/add")
    @Operation(operationId = "addToNetwork", summary = "Add to it, closing the flows that it now forbids")
    public NetworkDocument add(@PathParam("id") String id, NetworkDocument body) {
        return NetworkDocument.of(networks.add(new SandboxId(id), NetworkDocument.toPolicy(body)));
    }

    @GET
    @Path("egress")
    @Operation(operationId = "listEgress", summary = "List the egress log, oldest first, even of a deleted sandbox")
    public EgressPage list(
            @PathParam("id") String id,
            @QueryParam("decision") @Parameter(description = DECISION) @Nullable String decision,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor) {
        List<EgressDocument> items = read(new SandboxId(id), decision, cursor, limit);
        return new EgressPage(
                items,
                items.size() < limit ? null : String.valueOf(items.getLast().number()));
    }

    @GET
    @Path("egress/follow")
    @Operation(operationId = "followEgress", summary = "Stream the egress log until the sandbox is deleted")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = EventStream.MEDIA_TYPE,
                            schema = @Schema(implementation = Event.OfEgress.class)))
    public void follow(
            @PathParam("id") String id,
            @QueryParam("decision") @Parameter(description = DECISION) @Nullable String decision,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor,
            @Context RoutingContext context) {
        var exchange = Exchange.of(context);
        var sandbox = new SandboxId(id);
        var waiting = new ArrayDeque<>(read(sandbox, decision, cursor, FOLLOW_STEP));
        var sent = new AtomicLong(cursor);
        EventStream.send(exchange, Event.started(null), () -> {
            while (waiting.isEmpty()) {
                LockSupport.parkNanos(FOLLOW_PAUSE.toNanos());
                // Asked first, so that the lines which a delete writes are still read.
                boolean more = networks.exists(sandbox) && !exchange.isOver();
                if (networks.hasLog(sandbox)) {
                    waiting.addAll(read(sandbox, decision, sent.get(), FOLLOW_STEP));
                }
                if (!more && waiting.isEmpty()) {
                    return Event.end();
                }
            }
            sent.set(waiting.getFirst().number());
            return Event.of(waiting.remove());
        });
    }

    private List<EgressDocument> read(SandboxId id, @Nullable String decision, long after, int limit) {
        if (decision != null && !decision.matches("allowed|refused")) {
            throw FirepitException.invalid("decision", "must be allowed or refused");
        }
        return networks
                .log(id, after, limit, line -> decision == null || decision.equals(EgressDocument.decision(line)))
                .stream()
                .map(EgressDocument::of)
                .toList();
    }
}
