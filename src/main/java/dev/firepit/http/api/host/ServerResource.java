package dev.firepit.http.api.host;

import dev.firepit.base.settings.Settings;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.core.Context;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The route that tells clients the server's domain and certificate authority. */
@Path("/api/v1/server")
@Tag(name = "Server")
@RunOnVirtualThread
@RegisterForReflection
public final class ServerResource {
    private final SandboxDomain domain;
    private final CertificateAuthority authority;
    private final Settings settings;

    ServerResource(SandboxDomain domain, CertificateAuthority authority, Settings settings) {
        this.domain = domain;
        this.authority = authority;
        this.settings = settings;
    }

    @RegisterForReflection
    public record ServerDocument(
            @Schema(required = true, description = "Sandboxes' ports are at PORT-ID.domain.")
            String domain,

            @Schema(required = true, description = "The installation's CA, in PEM.")
            String authority,

            @Schema(required = true, description = "Whether the server's own certificates come from it.")
            boolean usesAuthority) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getServer", summary = "Get what clients need to know of this server")
    public ServerDocument get(@Context RoutingContext context) {
        return new ServerDocument(
                domain.authority(context.request()),
                authority.pem(),
                settings.tls().certificateFile().isEmpty());
    }
}
