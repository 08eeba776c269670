package dev.firepit.http.api.template;

import dev.firepit.build.jobs.UploadService;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.HttpExchange;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.core.Context;
import jakarta.ws.rs.core.MediaType;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;

/** The route that receives an image archive or a Dockerfile's context for a build. */
@Path("/api/v1/uploads")
@Tag(name = "Templates")
@RunOnVirtualThread
@RegisterForReflection
public final class UploadResource {
    private final UploadService uploads;
    private final CurrentCaller caller;

    UploadResource(UploadService uploads, CurrentCaller caller) {
        this.uploads = uploads;
        this.caller = caller;
    }

    @Schema(name = "Upload")
    @RegisterForReflection
    public record UploadDocument(@Schema(required = true) String id) {}

    @POST
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(
            operationId = "upload",
            summary = "Upload an image's archive or a Dockerfile's files, for one build within a day")
    @RequestBody(
            content =
                    @Content(
                            mediaType = MediaType.APPLICATION_OCTET_STREAM,
                            schema = @Schema(type = SchemaType.STRING, format = "binary")))
    public UploadDocument add(@Context RoutingContext context) {
        return new UploadDocument(uploads.add(caller.tenant(), HttpExchange.of(context).body().stream()));
    }
}
