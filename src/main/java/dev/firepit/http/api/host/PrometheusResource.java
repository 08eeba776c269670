package dev.firepit.http.api.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.telemetry.Meters;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.core.Context;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.enums.SchemaType;
import org.eclipse.microprofile.openapi.annotations.media.Content;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The route that Prometheus scrapes. */
@Path("/metrics")
@Tag(name = "Server")
@RunOnVirtualThread
@RegisterForReflection
public final class PrometheusResource {
    private final Meters meters;

    PrometheusResource(Meters meters) {
        this.meters = meters;
    }

    @GET
    @RequiresScope(value = Scope.READ, operator = true)
    @Operation(operationId = "scrape", summary = "Get the host's metrics, in Prometheus's text format")
    @APIResponse(
            responseCode = "200",
            description = "The metrics.",
            content = @Content(mediaType = "text/plain", schema = @Schema(type = SchemaType.STRING)))
    public void get(@Context RoutingContext context) {
        HttpExchange.of(context)
                .writer()
                .send(
                        200,
                        "text/plain; version=0.0.4; charset=utf-8",
                        meters.scrape().getBytes(UTF_8));
    }
}
