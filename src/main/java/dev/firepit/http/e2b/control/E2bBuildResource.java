package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.firepit.build.jobs.Build;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.build.jobs.BuildTarget;
import dev.firepit.build.jobs.UploadService;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.List;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** E2B's routes for builds. A template's id is its name. */
@Path("/templates")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bBuildResource {
    private static final int MAX_LOG_LINES = 500;

    private final BuildService builds;
    private final UploadService uploads;
    private final BuildUploadHandler uploadHandler;
    private final CurrentCaller caller;

    E2bBuildResource(
            BuildService builds, UploadService uploads, BuildUploadHandler uploadHandler, CurrentCaller caller) {
        this.builds = builds;
        this.uploads = uploads;
        this.uploadHandler = uploadHandler;
        this.caller = caller;
    }

    /** {@code teamID} is accepted and unused, because the key decides the tenant. */
    @RegisterForReflection
    public record NewTemplate(
            @Nullable String name,
            @Nullable String alias,
            @Nullable Integer minFreeDiskMb,
            @Nullable String teamID,
            @Nullable List<String> tags,
            @Nullable Integer cpuCount,
            @Nullable Integer memoryMB)
            implements E2bRequest {}

    @RegisterForReflection
    public record ReservedBuild(
            @JsonUnwrapped TemplateDocuments.Identity template, String buildID, List<String> tags) {}

    @RegisterForReflection
    public record UploadOffer(boolean present, String url) {}

    @RegisterForReflection
    public record BuildStatus(
            String templateID,
            String buildID,
            String status,
            List<String> logs,
            List<BuildLogEntry> logEntries,
            @Nullable Reason reason) {}

    @RegisterForReflection
    public record BuildLogEntry(Instant timestamp, String level, String message) {}

    @RegisterForReflection
    public record Reason(String message, String step) {}

    ReservedBuild reserve(NewTemplate body) {
        BuildTarget target = BuildOptions.target(caller.tenant(), body);
        return new ReservedBuild(
                TemplateDocuments.identity(target.template()),
                BuildIds.toWire(builds.reserve(target).id()),
                target.tags());
    }

    /** The service has the body read, so that a body that is refused also fails the reserved build. */
    void start(String id) {
        HttpExchange exchange = caller.exchange();
        builds.start(exchange.tenant(), BuildIds.fromWire(id), () -> BuildOptions.request(E2bFields.of(exchange)));
    }

    @GET
    @Path("{name}/files/{hash}")
    @ResponseStatus(201)
    @E2bOperation(value = "/templates/[^/]+/files/([^/]+)", writes = true)
    public UploadOffer offerUpload(@PathParam("hash") String hash) {
        String url = uploadHandler.signedUrl(caller.exchange(), hash);
        return new UploadOffer(uploads.renew(caller.tenant(), hash), url);
    }

    @GET
    @Path("{name}/builds/{id}/status")
    @E2bOperation("/templates/[^/]+/builds/([^/]+)/status")
    public BuildStatus status(@PathParam("id") String id) {
        Build build = builds.get(caller.tenant(), BuildIds.fromWire(id));
        long offset = E2bJson.number(caller.exchange().request(), "logsOffset").orElse(0L);
        List<BuildLogEntry> entries = builds.log(caller.tenant(), build.id(), offset, MAX_LOG_LINES).stream()
                .map(line -> new BuildLogEntry(line.time(), "info", line.text()))
                .toList();
        return new BuildStatus(
                build.template(),
                BuildIds.toWire(build.id()),
                TemplateDocuments.status(build),
                List.of(),
                entries,
                build.failure() == null ? null : new Reason(build.failure(), failedStep(build)));
    }

    private static String failedStep(Build build) {
        return switch (build.failedStep()) {
            case Build.BASE -> "base";
            case Build.FINISH -> "finalize";
            default -> String.valueOf(build.failedStep());
        };
    }
}
