package dev.firepit.http.api.process;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.sandbox.IngressConfig;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.preview.ListeningPorts;
import dev.firepit.sandbox.preview.PreviewLinkService;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.core.Context;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The routes that list a sandbox's listening ports, and list and revoke its preview links. */
@Path("/api/v1/sandboxes/{id}")
@Tag(name = "Ports")
@RunOnVirtualThread
@RegisterForReflection
public final class PreviewResource {
    private final SandboxService sandboxes;
    private final ListeningPorts listening;
    private final PreviewLinkService links;
    private final SandboxDomain domain;
    private final CurrentCaller caller;

    PreviewResource(
            SandboxService sandboxes,
            ListeningPorts listening,
            PreviewLinkService links,
            SandboxDomain domain,
            CurrentCaller caller) {
        this.sandboxes = sandboxes;
        this.listening = listening;
        this.links = links;
        this.domain = domain;
        this.caller = caller;
    }

    @Schema(requiredProperties = {"port", "public", "url"})
    @RegisterForReflection
    public record ListeningPort(
            int port,

            @JsonProperty("public") @Schema(name = "public", description = "Whether it needs no token or link.")
            boolean open,

            String url) {}

    @RegisterForReflection
    public record ListeningPortList(@Schema(required = true) List<ListeningPort> items) {}

    @RegisterForReflection
    public record PreviewLinkList(@Schema(required = true) List<PreviewLinkDocument> items) {}

    @GET
    @Path("ports")
    @Operation(operationId = "listPorts", summary = "List the TCP ports on which a running sandbox listens")
    public ListeningPortList ports(@PathParam("id") String id, @Context RoutingContext context) {
        SandboxId sandbox = caller.sandbox(id);
        IngressConfig ingress = sandboxes.get(sandbox).ingress();
        return new ListeningPortList(listening.of(sandbox).stream()
                .filter(port -> port != SandboxDomain.AGENT_PORT && port != SandboxDomain.INTERPRETER_PORT)
                .map(port -> new ListeningPort(
                        port, ingress.isPublic(port), domain.url(context.request(), sandbox.value(), port)))
                .toList());
    }

    @GET
    @Path("links")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listPreviewLinks", summary = "List the preview links that still work, without their URLs")
    public PreviewLinkList links(@PathParam("id") String id) {
        return new PreviewLinkList(links.list(caller.sandbox(id)).stream()
                .map(link -> PreviewLinkDocument.of(link, null))
                .toList());
    }

    @DELETE
    @Path("links/{link}")
    @Operation(operationId = "revokePreviewLink", summary = "Revoke a preview link, and close what it has opened")
    public void revoke(@PathParam("id") String id, @PathParam("link") String link) {
        links.revoke(caller.sandbox(id), link);
    }
}
