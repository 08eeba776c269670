package dev.firepit.api;

import dev.firepit.error.FirepitException;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.secret.Tokens;
import dev.firepit.web.Domain;
import dev.firepit.web.Origin;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.core.Context;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

@Path("/api/v1/sandboxes/{id}/ports/{port}")
@Tag(name = "Ports")
@RunOnVirtualThread
@RegisterForReflection
public final class PortResource {
    private final Sandboxes sandboxes;
    private final Domain domain;
    private final Tokens tokens;
    private final Asker asker;

    PortResource(Sandboxes sandboxes, Domain domain, Tokens tokens, Asker asker) {
        this.sandboxes = sandboxes;
        this.domain = domain;
        this.tokens = tokens;
        this.asker = asker;
    }

    public record PortAddress(
            @Schema(required = true) String url,

            @Schema(description = "Send it in Firepit-Port-Token. Absent if the ports are public.") @Nullable
            String token) {}

    @GET
    @Operation(operationId = "getPort", summary = "Get the URL of an HTTP server in the sandbox")
    public PortAddress get(@PathParam("id") String id, @PathParam("port") int port, @Context RoutingContext context) {
        if (Fields.within("port", port, 1, 65_535) == Domain.AGENT_PORT) {
            throw FirepitException.invalid("port", "E2B's clients have that one; listen on another");
        }
        boolean open = sandboxes.get(asker.sandbox(id)).ingress().open();
        String authority = domain.authority(context.request());
        boolean secure = Origin.of(context.request()).tls() || !authority.contains(":");
        return new PortAddress(
                "%s://%d-%s.%s".formatted(secure ? "https" : "http", port, id, authority),
                open ? null : tokens.of(Tokens.Use.PORTS, id));
    }

    /** Reached only without an upgrade; {@link SocketRoutes} takes the rest. */
    @GET
    @Path("stream")
    @Operation(
            operationId = "openPort",
            summary = "Connect to a TCP port over a WebSocket",
            description = "Binary messages carry the bytes. The text message `end` says that its sender has no more.")
    @APIResponse(responseCode = "101", description = "Switching Protocols")
    @SuppressWarnings("DoNotCallSuggester") // Only Quarkus calls it.
    public void open(@PathParam("id") String id, @PathParam("port") int port) {
        throw FirepitException.invalid("Upgrade", "is missing; open this route with a WebSocket client");
    }
}
