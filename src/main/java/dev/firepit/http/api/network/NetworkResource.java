package dev.firepit.http.api.network;

import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.tenant.Scope;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The route that shows the operator's network ceiling and profiles. */
@Path("/api/v1/network")
@Tag(name = "Network")
@RunOnVirtualThread
@RegisterForReflection
public final class NetworkResource {
    private final NetworkPolicyService egress;

    NetworkResource(NetworkPolicyService egress) {
        this.egress = egress;
    }

    @RegisterForReflection
    public record RuleLists(
            @Schema(required = true) List<String> allow,
            @Schema(required = true) List<String> deny) {
        static RuleLists of(NetworkPolicy policy) {
            return new RuleLists(policy.allow(), policy.deny());
        }
    }

    @RegisterForReflection
    public record OperatorNetwork(
            @Schema(required = true) RuleLists ceiling,
            @Schema(required = true) Map<String, RuleLists> profiles) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "getOperatorNetwork", summary = "Get the operator's ceiling and profiles")
    public OperatorNetwork get() {
        var profiles = new TreeMap<String, RuleLists>();
        egress.profiles().forEach((name, policy) -> profiles.put(name, RuleLists.of(policy)));
        return new OperatorNetwork(RuleLists.of(egress.ceiling()), profiles);
    }
}
