package dev.firepit.http.api.host;

import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.NonBlocking;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.security.SecurityRequirements;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The health check, which is the only native route that needs no key. */
@Path(HealthResource.PATH)
@Tag(name = "Server")
@RegisterForReflection
public final class HealthResource {
    public static final String PATH = "/health";

    @RegisterForReflection
    public record Health(
            @Schema(required = true, enumeration = "ready") String status) {}

    @GET
    @NonBlocking
    @SecurityRequirements
    @Operation(operationId = "getHealth", summary = "200 once sandboxes can be created, else 503")
    public Health get() {
        // Until the server is ready, the request filter answers with 503.
        return new Health("ready");
    }
}
