package dev.firepit.http.api.network;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.secret.Secret;
import dev.firepit.egress.secret.SecretBinding;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jspecify.annotations.Nullable;

/** The routes that manage secrets. No reply holds a secret's value. */
@Path("/api/v1/secrets")
@Tag(name = "Secrets")
@RunOnVirtualThread
@RegisterForReflection
public final class SecretResource {
    private final SecretService secrets;
    private final CurrentCaller caller;

    SecretResource(SecretService secrets, CurrentCaller caller) {
        this.secrets = secrets;
        this.caller = caller;
    }

    @Schema(description = "With none of basicUser, header and env, it is sent as a bearer token.")
    @RegisterForReflection
    public record NewSecret(
            @Schema(required = true, writeOnly = true) @Nullable
            String value,

            @Schema(required = true, description = "Rules for the requests that carry it.") @Nullable
            List<String> hosts,

            @Schema(description = "Send it as this user's password.") @Nullable
            String basicUser,

            @Schema(description = "Set this header.", examples = "X-Api-Key: {secret}") @Nullable
            String header,

            @Schema(description = "Give guests a placeholder in this variable, and swap it in headers.") @Nullable
            String env,

            @Schema(description = "Swap the placeholder in the path and query too.") @Nullable
            Boolean inUrl)
            implements RequestDocument {}

    @RegisterForReflection
    public record NewValue(
            @Schema(required = true, writeOnly = true) @Nullable
            String value) implements RequestDocument {}

    @Schema(
            name = "Secret",
            description = "Never holds the value.",
            requiredProperties = {"name", "hosts", "inUrl", "createdAt", "updatedAt"})
    @RegisterForReflection
    public record SecretDocument(
            String name,
            List<String> hosts,
            @Nullable String basicUser,
            @Nullable String header,
            @Nullable String env,

            @Schema(description = "What guests hold in env.") @Nullable
            String placeholder,

            boolean inUrl,
            Instant createdAt,
            Instant updatedAt) {
        static SecretDocument of(Secret.Summary secret) {
            SecretBinding binding = secret.binding();
            return new SecretDocument(
                    secret.name(),
                    binding.hosts(),
                    binding.basicUser(),
                    binding.header(),
                    binding.env(),
                    binding.env() == null ? null : secret.placeholder(),
                    binding.inUrl(),
                    secret.createdAt(),
                    secret.updatedAt());
        }
    }

    @RegisterForReflection
    public record SecretList(@Schema(required = true) List<SecretDocument> items) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listSecrets", summary = "List secrets, without their values")
    public SecretList list() {
        return new SecretList(
                secrets.list(caller.tenant()).stream().map(SecretDocument::of).toList());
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
        if (FieldChecks.required("hosts", body.hosts).isEmpty()) {
            throw FirepitException.invalid("hosts", "is empty; name the hosts that may get the secret");
        }
        var binding = new SecretBinding(
                requireNonNull(body.hosts),
                body.basicUser,
                body.header,
                body.env,
                requireNonNullElse(body.inUrl, false));
        return SecretDocument.of(
                secrets.put(caller.tenant(), name, binding, FieldChecks.required("value", body.value)));
    }

    @POST
    @Path("{name}/rotate")
    @Operation(operationId = "rotateSecret", summary = "Replace a secret's value, from the next request on")
    public SecretDocument rotate(@PathParam("name") String name, NewValue body) {
        return SecretDocument.of(secrets.rotate(caller.tenant(), name, FieldChecks.required("value", body.value)));
    }

    @DELETE
    @Path("{name}")
    @Operation(operationId = "deleteSecret", summary = "Revoke a secret, from the next request on")
    public void delete(@PathParam("name") String name) {
        secrets.delete(caller.tenant(), name);
    }
}
