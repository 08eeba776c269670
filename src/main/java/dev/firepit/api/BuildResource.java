package dev.firepit.api;

import dev.firepit.build.Build;
import dev.firepit.build.Builds;
import dev.firepit.sandbox.Page;
import dev.firepit.template.Reference;
import dev.firepit.web.Exchange;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import jakarta.ws.rs.core.Context;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

@Path("/api/v1/builds")
@Tag(name = "Templates")
@RunOnVirtualThread
@RegisterForReflection
public final class BuildResource {
    private static final Duration FOLLOW_PAUSE = Duration.ofMillis(50);
    private static final int FOLLOW_STEP = 500;
    private static final String CURSOR = "Only the lines after the one with this number.";

    private final Builds builds;

    BuildResource(Builds builds) {
        this.builds = builds;
    }

    public record BuildPage(
            @Schema(required = true) List<BuildDocument> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    public record BuildLinePage(
            @Schema(required = true) List<BuildDocument.Line> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @POST
    @ResponseStatus(202)
    @APIResponse(responseCode = "202", description = "Accepted")
    @Operation(operationId = "startBuild", summary = "Start to build a template; its tags move once the build is ready")
    public BuildDocument start(NewBuild body) {
        return BuildDocument.of(builds.start(body.toOrder(), body.toRequest()));
    }

    @GET
    @Operation(operationId = "listBuilds", summary = "List builds, newest first, a page at a time")
    public BuildPage list(
            @QueryParam("template") @Nullable String template,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Nullable String cursor) {
        Page<Build> page = builds.list(
                Optional.ofNullable(template).map(name -> Reference.part("template", name)),
                Optional.ofNullable(cursor),
                limit);
        return new BuildPage(page.items().stream().map(BuildDocument::of).toList(), page.next());
    }

    @GET
    @Path("{id}")
    @Operation(operationId = "getBuild", summary = "Get a build")
    public BuildDocument get(@PathParam("id") String id) {
        return BuildDocument.of(builds.get(id));
    }

    @DELETE
    @Path("{id}")
    @Operation(operationId = "deleteBuild", summary = "Delete a build and its tags, harming no sandbox")
    public void delete(@PathParam("id") String id) {
        builds.delete(id);
    }

    @POST
    @Path("{id}/cancel")
    @Operation(operationId = "cancelBuild", summary = "Cancel a build, and wait for its end")
    public BuildDocument cancel(@PathParam("id") String id) {
        return BuildDocument.of(builds.cancel(id));
    }

    @GET
    @Path("{id}/log")
    @Operation(operationId = "listBuildLog", summary = "List a build's log, oldest first")
    public BuildLinePage log(
            @PathParam("id") String id,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor) {
        List<BuildDocument.Line> items = builds.log(id, cursor, limit).stream()
                .map(BuildDocument.Line::of)
                .toList();
        return new BuildLinePage(
                items,
                items.size() < limit ? null : String.valueOf(items.getLast().number()));
    }

    @GET
    @Path("{id}/log/follow")
    @Operation(operationId = "followBuildLog", summary = "Stream a build's log until the build has ended")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = EventStream.MEDIA_TYPE,
                            schema = @Schema(implementation = Event.OfBuild.class)))
    public void follow(
            @PathParam("id") String id,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor,
            @Context RoutingContext context) {
        var exchange = Exchange.of(context);
        var waiting = new ArrayDeque<>(builds.log(id, cursor, FOLLOW_STEP));
        var sent = new AtomicLong(cursor);
        EventStream.send(exchange, Event.started(null), () -> {
            while (waiting.isEmpty()) {
                // Asked first, so that its last lines are still read.
                boolean more = !builds.get(id).state().hasEnded() && !exchange.isOver();
                waiting.addAll(builds.log(id, sent.get(), FOLLOW_STEP));
                if (waiting.isEmpty() && !more) {
                    return Event.end();
                }
                LockSupport.parkNanos(waiting.isEmpty() ? FOLLOW_PAUSE.toNanos() : 0);
            }
            sent.set(waiting.getFirst().number());
            return Event.of(BuildDocument.Line.of(waiting.remove()));
        });
    }
}
