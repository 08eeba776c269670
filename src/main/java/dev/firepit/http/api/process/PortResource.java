package dev.firepit.http.api.process;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.secret.SandboxTokens;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.preview.PreviewLinkService;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.core.Context;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that give access to a sandbox's ports. */
@Path("/api/v1/sandboxes/{id}/ports/{port}")
@Tag(name = "Ports")
@RunOnVirtualThread
@RegisterForReflection
public final class PortResource {
    private final SandboxService sandboxes;
    private final SandboxDomain domain;
    private final SandboxTokens tokens;
    private final PreviewLinkService links;
    private final CurrentCaller caller;

    PortResource(
            SandboxService sandboxes,
            SandboxDomain domain,
            SandboxTokens tokens,
            PreviewLinkService links,
            CurrentCaller caller) {
        this.links = links;
        this.sandboxes = sandboxes;
        this.domain = domain;
        this.tokens = tokens;
        this.caller = caller;
    }

    @RegisterForReflection
    public record PortAddress(
            @Schema(required = true) String url,

            @Schema(description = "Send it in Firepit-Port-Token. Absent if the port is public.") @Nullable
            String token) {}

    @GET
    @Operation(operationId = "getPort", summary = "Get the URL of an HTTP server in the sandbox")
    public PortAddress get(@PathParam("id") String id, @PathParam("port") int port, @Context RoutingContext context) {
        checkPort(port);
        SandboxId sandbox = caller.sandbox(id);
        boolean open = sandboxes.get(sandbox).ingress().isPublic(port);
        return new PortAddress(
                domain.url(context.request(), sandbox.value(), port),
                open ? null : tokens.of(SandboxTokens.Use.PORTS, sandbox.value()));
    }

    @RegisterForReflection
    public record NewPreviewLink(
            @Schema(description = "How long it works. Default: an hour. At most 30 days.") @Nullable
            Integer ttlSeconds) implements RequestDocument {}

    @POST
    @Path("links")
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @Operation(operationId = "createPreviewLink", summary = "Make a link that opens this one port in a browser")
    public PreviewLinkDocument createLink(
            @PathParam("id") String id,
            @PathParam("port") int port,
            NewPreviewLink body,
            @Context RoutingContext context) {
        checkPort(port);
        if (port == SandboxDomain.INTERPRETER_PORT) {
            throw FirepitException.invalid("port", "the code interpreter has that one; listen on another");
        }
        SandboxId sandbox = caller.sandbox(id);
        PreviewLinkService.Issued issued = links.create(
                sandbox, port, requireNonNullElse(body.ttlSeconds(), PreviewLinkService.DEFAULT_TTL_SECONDS));
        return PreviewLinkDocument.of(
                issued.link(), domain.previewUrl(context.request(), sandbox.value(), port, issued.token()));
    }

    private static void checkPort(int port) {
        if (FieldChecks.within("port", port, 1, 65_535) == SandboxDomain.AGENT_PORT) {
            throw FirepitException.invalid("port", "E2B's clients have that one; listen on another");
        }
    }

    /** Reached only without an upgrade; {@link WebSocketRoutes} takes the rest. */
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
