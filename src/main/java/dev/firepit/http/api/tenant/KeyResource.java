package dev.firepit.http.api.tenant;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.KeyPolicyService;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.network.PolicyETags;
import dev.firepit.http.api.request.FieldChecks;
import dev.firepit.http.api.request.RequestDocument;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.api.sandbox.MountDocument;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.tenant.Scope;
import dev.firepit.tenant.keys.ApiKeyService;
import dev.firepit.volume.MountRequest;
import dev.firepit.volume.mount.MountResolver;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.DELETE;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.POST;
import jakarta.ws.rs.PUT;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.responses.APIResponse;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;
import org.jboss.resteasy.reactive.ResponseStatus;
import org.jspecify.annotations.Nullable;

/** The routes that manage API keys, and the network policies of agents' keys. */
@Path("/api/v1/keys")
@Tag(name = "Tenants")
@RunOnVirtualThread
@RegisterForReflection
public final class KeyResource {
    private final ApiKeyService keys;
    private final NetworkPolicyService egress;
    private final KeyPolicyService policies;
    private final PolicyETags versions;
    private final CurrentCaller caller;
    private final MountResolver mounts;

    KeyResource(
            ApiKeyService keys,
            NetworkPolicyService egress,
            KeyPolicyService policies,
            PolicyETags versions,
            CurrentCaller caller,
            MountResolver mounts) {
        this.mounts = mounts;
        this.policies = policies;
        this.versions = versions;
        this.egress = egress;
        this.keys = keys;
        this.caller = caller;
    }

    @RegisterForReflection
    public record NewKey(
            @Schema(required = true, description = "What it is for.") @Nullable
            String name,

            @Schema(description = "admin, use (the default), read, or agent for MCP alone.") @Nullable
            String scope,

            @Schema(description = "For an agent's key: what its sandboxes get. Default: nothing.") @Nullable
            NetworkDocument network,

            @Schema(description = "Default: as long as the key that makes it.") @Nullable
            Integer ttlSeconds,

            @Schema(description = "For an agent's key: what its sandboxes mount.") @Nullable
            List<MountDocument> volumes)
            implements RequestDocument {}

    @RegisterForReflection
    public record KeyList(@Schema(required = true) List<KeyDocument> items) {}

    @POST
    @ResponseStatus(201)
    @APIResponse(responseCode = "201", description = "Created")
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "createKey", summary = "Make a key, which only this reply holds")
    public KeyDocument create(NewKey body) {
        Scope scope = Scope.parse(requireNonNullElse(body.scope, "use"));
        NetworkPolicy network = NetworkDocument.toPolicy(body.network);
        if (scope != Scope.AGENT && !network.equals(NetworkPolicy.NOTHING)) {
            throw FirepitException.invalid(
                    "network", "binds only a key with the scope 'agent'; any other could go round it");
        }
        List<MountRequest> volumes = MountDocument.toRequests(body.volumes);
        if (scope != Scope.AGENT && !volumes.isEmpty()) {
            throw FirepitException.invalid(
                    "volumes", "binds only a key with the scope 'agent'; any other names volumes in each create");
        }
        mounts.check(caller.tenant(), volumes);
        ApiKeyService.CreatedKey made = keys.create(
                caller.caller(),
                FieldChecks.required("name", body.name),
                scope,
                egress.validate(caller.tenant(), "network.", network).toColumn(),
                Optional.ofNullable(body.ttlSeconds)
                        .map(seconds ->
                                Duration.ofSeconds(FieldChecks.within("ttlSeconds", seconds, 1, Integer.MAX_VALUE))));
        mounts.giveToKey(made.key().id(), volumes);
        return KeyDocument.of(made.key(), made.value(), egress, volumes);
    }

    @GET
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "listKeys", summary = "List the tenant's keys, oldest first")
    public KeyList list() {
        return new KeyList(keys.list(caller.tenant()).stream()
                .map(key -> KeyDocument.of(key, null, egress, mounts.ofKey(key)))
                .toList());
    }

    @GET
    @Path("{id}/network")
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "getKeyNetwork", summary = "Get the network policy of an agent's key")
    public NetworkDocument getNetwork(@PathParam("id") String id) {
        return versions.reply(policies.get(caller.tenant(), id));
    }

    @PUT
    @Path("{id}/network")
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "setKeyNetwork", summary = "Replace it, for the sandboxes that the key makes from now on")
    public NetworkDocument replaceNetwork(@PathParam("id") String id, NetworkDocument body) {
        return versions.reply(policies.change(caller.tenant(), id, body.toReplacement(), versions.precondition()));
    }

    @POST
    @Path("{id}/network/add")
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "addToKeyNetwork", summary = "Add to it, for the sandboxes that the key makes from now on")
    public NetworkDocument addToNetwork(@PathParam("id") String id, NetworkDocument body) {
        return versions.reply(policies.change(caller.tenant(), id, body.toAddition(), versions.precondition()));
    }

    @DELETE
    @Path("{id}")
    @RequiresScope(Scope.ADMIN)
    @Operation(operationId = "revokeKey", summary = "Revoke a key, and end its open streams")
    public void revoke(@PathParam("id") String id) {
        keys.revoke(caller.tenant(), id);
    }
}
