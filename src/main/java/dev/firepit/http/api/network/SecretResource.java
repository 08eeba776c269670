package dev.firepit.http.api.network;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.Page;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.egress.secret.TokenRenewer;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.NoOptions;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.DefaultValue;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import jakarta.ws.rs.QueryParam;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.parameters.RequestBody;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that manage secrets. No reply holds a secret's value. */
@Path("/api/v1/secrets")
@Tag(name = "Secrets")
@RunOnVirtualThread
@RegisterForReflection
public final class SecretResource {
    private final SecretService secrets;
    private final TokenRenewer renewer;
    private final CurrentCaller caller;

    SecretResource(SecretService secrets, TokenRenewer renewer, CurrentCaller caller) {
        this.renewer = renewer;
        this.secrets = secrets;
        this.caller = caller;
    }

    @RegisterForReflection
    public record NewValue(
            @Schema(
                    required = true,
                    writeOnly = true,
                    description = "The fixed value, the refresh token or the private key. For the client credentials"
                            + " grant, the client secret.")
            @Nullable
            String value,

            @Schema(format = "date-time", description = "Default: the secret's present expiry.") @Nullable
            String expiresAt)
            implements RequestDocument {}

    @RegisterForReflection
    public record SecretList(
            @Schema(required = true) List<SecretDocument> items,

            @Schema(description = "The cursor of the next page, if there is one.") @Nullable
            String next) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listSecrets", summary = "List secrets by name, without their values")
    public SecretList list(
            @QueryParam("limit") @DefaultValue("1000") int limit, @QueryParam("cursor") @Nullable String cursor) {
        Page<Secret.Summary> page = secrets.list(caller.tenant(), requireNonNullElse(cursor, ""), limit);
        return new SecretList(page.items().stream().map(SecretDocument::of).toList(), page.next());
    }

    @GET
    @Path("{name}")
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getSecret", summary = "Get a secret, without its value")
    public SecretDocument get(@PathParam("name") String name) {
        return SecretDocument.of(secrets.describe(caller.tenant(), name));
    }

    @PUT
    @Path("{name}")
    @Operation(operationId = "setSecret", summary = "Make a secret, or replace all of it")
    public SecretDocument put(@PathParam("name") String name, NewSecret body) {
        return SecretDocument.of(secrets.put(caller.tenant(), name, body.toBinding(), body.toValue()));
    }

    @POST
    @Path("{name}/rotate")
    @Operation(operationId = "rotateSecret", summary = "Replace a secret's value, from the next request on")
    public SecretDocument rotate(@PathParam("name") String name, NewValue body) {
        String value = FieldChecks.required("value", body.value);
        return SecretDocument.of(
                secrets.rotate(caller.tenant(), name, value, NewSecret.parseExpiry(body.expiresAt), null));
    }

    @POST
    @Path("{name}/renew")
    @Operation(operationId = "renewSecret", summary = "Get a new token for an OAuth or GitHub App secret now")
    public SecretDocument renew(@PathParam("name") String name, @RequestBody(required = false) NoOptions body) {
        return SecretDocument.of(renewer.renewNow(caller.tenant(), name));
    }

    @DELETE
    @Path("{name}")
    @Operation(operationId = "deleteSecret", summary = "Revoke a secret, from the next request on")
    public void delete(@PathParam("name") String name) {
        secrets.delete(caller.tenant(), name);
    }
}
