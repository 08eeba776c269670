package dev.firepit.http.api.sandbox;

import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.stream.StreamEventWriter;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.sandbox.EventService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Context;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that list and follow what happens to a tenant's sandboxes. */
@Path("/api/v1/events")
@Tag(name = "Sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class EventResource {
    private static final String CURSOR = "Only the events after the one with this number.";

    private final EventService events;
    private final CurrentCaller caller;

    EventResource(EventService events, CurrentCaller caller) {
        this.events = events;
        this.caller = caller;
    }

    @Schema(
            name = "SandboxEvent",
            requiredProperties = {"number", "time", "sandbox", "kind"})
    @RegisterForReflection
    public record EventDocument(
            @Schema(description = "Counts from 1. Missing ones were pushed out by the bound.")
            long number,

            Instant time,

            @Schema(description = "Empty if the event concerns the tenant and no one sandbox.")
            String sandbox,

            @Schema(
                    description =
                            "created, checkpointed, rolled_back, resized, out_of_memory, start_failed, deleted, or the"
                                    + " state that it entered; expect more.")
            String kind,

            @Schema(description = "The checkpoint, the parent of a fork, the new size, or the failure or notice.")
            @Nullable
            String detail,

            @Schema(description = "Further facts, which depend on the kind.") @Nullable
            Map<String, String> details,

            @Nullable CauseDocument cause) {
        public static EventDocument of(EventTable.Row row) {
            return new EventDocument(
                    row.number(),
                    row.time(),
                    row.sandbox(),
                    row.kind(),
                    row.detail(),
                    row.details().isEmpty() ? null : row.details(),
                    row.cause() == null ? null : CauseDocument.of(row.cause()));
        }
    }

    @RegisterForReflection
    public record EventPage(
            @Schema(required = true) List<EventDocument> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listEvents", summary = "List what has happened to sandboxes, oldest first")
    public EventPage list(
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor) {
        List<EventDocument> items = read(cursor, limit);
        return new EventPage(items, items.size() < limit ? null : String.valueOf(items.getLast().number));
    }

    @GET
    @Path("follow")
    @RequiresScope(Scope.READ)
    @Operation(
            operationId = "followEvents",
            summary = "Stream what happens to sandboxes; none after the start event is missed")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = StreamEventWriter.MEDIA_TYPE,
                            schema = @Schema(implementation = LifecycleEvent.class)))
    public void follow(
            @QueryParam("cursor") @Parameter(description = CURSOR + " Default: the latest.") @Nullable Long cursor,
            @Context RoutingContext context) {
        StreamEventWriter.follow(
                HttpExchange.of(context),
                cursor != null ? cursor : events.last(caller.tenant()),
                after -> read(after, StreamEventWriter.FOLLOW_BATCH_SIZE),
                EventDocument::number,
                LifecycleEvent::of,
                () -> true);
    }

    private List<EventDocument> read(long after, int limit) {
        return events.after(caller.tenant(), after, limit).stream()
                .map(EventDocument::of)
                .toList();
    }
}
