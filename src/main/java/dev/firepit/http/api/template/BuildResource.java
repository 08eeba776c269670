package dev.firepit.http.api.template;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Page;
import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.jobs.Build;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.build.jobs.DockerfileCheck;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.stream.StreamEventWriter;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.tenant.Scope;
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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.Parameter;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that start, follow, cancel and delete builds. */
@Path("/api/v1/builds")
@Tag(name = "Templates")
@RunOnVirtualThread
@RegisterForReflection
public final class BuildResource {
    private static final String CURSOR = "Only the lines after the one with this number.";

    private final BuildService builds;
    private final CurrentCaller caller;

    BuildResource(BuildService builds, CurrentCaller caller) {
        this.builds = builds;
        this.caller = caller;
    }

    @RegisterForReflection
    public record BuildPage(
            @Schema(required = true) List<BuildDocument> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    @RegisterForReflection
    public record BuildLinePage(
            @Schema(required = true) List<BuildDocument.Line> items,

            @Schema(description = "The cursor of the next page, if there may be one.") @Nullable
            String next) {}

    @RegisterForReflection
    public record DockerfileToCheck(
            @Schema(required = true, description = "A Dockerfile's text.") @Nullable
            String dockerfile,

            @Schema(description = "Values for its ARGs.") @Nullable
            Map<String, String> args,

            @Schema(description = "The stage to build. Default: the last.") @Nullable
            String target)
            implements RequestDocument {}

    @POST
    @ResponseStatus(202)
    @APIResponse(responseCode = "202", description = "Accepted")
    @Operation(operationId = "startBuild", summary = "Start to build a template; its tags move once the build is ready")
    public BuildDocument start(NewBuild body) {
        return describe(builds.start(body.toTarget(caller.tenant()), body.toRequest()));
    }

    @POST
    @Path("check")
    @Operation(operationId = "checkDockerfile", summary = "Check a Dockerfile without building it")
    public DockerfileReport check(DockerfileToCheck body) {
        return DockerfileReport.of(DockerfileCheck.plan(
                Dockerfile.parse(FieldChecks.required("dockerfile", body.dockerfile)),
                requireNonNullElse(body.args, Map.of()),
                body.target));
    }

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listBuilds", summary = "List builds, newest first, a page at a time")
    public BuildPage list(
            @QueryParam("template") @Nullable String template,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @Nullable String cursor) {
        Page<Build> page = builds.list(
                caller.tenant(),
                Optional.ofNullable(template).map(name -> TemplateReference.part("template", name)),
                Optional.ofNullable(cursor),
                limit);
        return new BuildPage(page.items().stream().map(this::describe).toList(), page.next());
    }

    @GET
    @Path("{id}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getBuild", summary = "Get a build")
    public BuildDocument get(@PathParam("id") String id) {
        return describe(builds.get(caller.tenant(), id));
    }

    @DELETE
    @Path("{id}")
    @Operation(operationId = "deleteBuild", summary = "Delete a build and its tags, harming no sandbox")
    public void delete(@PathParam("id") String id) {
        builds.delete(caller.tenant(), id);
    }

    @POST
    @Path("{id}/cancel")
    @Operation(operationId = "cancelBuild", summary = "Cancel a build, and wait for its end")
    public BuildDocument cancel(@PathParam("id") String id) {
        return describe(builds.cancel(caller.tenant(), id));
    }

    @GET
    @Path("{id}/log")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listBuildLog", summary = "List a build's log, oldest first")
    public BuildLinePage log(
            @PathParam("id") String id,
            @QueryParam("limit") @DefaultValue("100") int limit,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor) {
        List<BuildDocument.Line> items = builds.log(caller.tenant(), id, cursor, limit).stream()
                .map(BuildDocument.Line::of)
                .toList();
        return new BuildLinePage(items, Page.nextInLog(items, limit, BuildDocument.Line::number));
    }

    @GET
    @Path("{id}/log/follow")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "followBuildLog", summary = "Stream a build's log until the build has ended")
    @APIResponse(
            responseCode = "200",
            description = "An event on each line.",
            content =
                    @Content(
                            mediaType = StreamEventWriter.MEDIA_TYPE,
                            schema = @Schema(implementation = BuildEvent.class)))
    public void follow(
            @PathParam("id") String id,
            @QueryParam("cursor") @DefaultValue("0") @Parameter(description = CURSOR) long cursor,
            @Context RoutingContext context) {
        StreamEventWriter.follow(
                HttpExchange.of(context),
                cursor,
                after -> builds.log(caller.tenant(), id, after, StreamEventWriter.FOLLOW_BATCH_SIZE),
                Build.Line::number,
                line -> BuildEvent.of(BuildDocument.Line.of(line)),
                () -> !builds.get(caller.tenant(), id).state().hasEnded());
    }

    private BuildDocument describe(Build build) {
        return BuildDocument.of(build, caller.caller());
    }
}
