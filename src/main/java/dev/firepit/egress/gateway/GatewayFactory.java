package dev.firepit.egress.gateway;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.approval.PendingApprovals;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.OperatorRules;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.egress.secret.TokenRenewer;
import dev.firepit.tenant.TenantService;
import dev.firepit.tenant.usage.TrafficMeter;
import dev.firepit.vm.network.Slot;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * Opens a gateway for each running sandbox, and holds what the gateways share. They run on event loops of their own, so
 * that guests' traffic doesn't delay the API.
 */
@Singleton
public final class GatewayFactory implements AutoCloseable {
    /** The services and limits that all gateways share. Each limit applies to one sandbox. */
    record Shared(
            EgressLog log,
            TrafficMeter traffic,
            PendingApprovals approvals,
            UpstreamResolver resolver,
            UpstreamProxy proxy,
            GuestTls guestTls,
            UpstreamTls upstreamTls,
            TokenRenewer renewer,
            int maxFlows,
            long bytesPerSecond,
            int queriesPerSecond) {}

    private final Shared shared;
    private final EventLoopGroup loops;
    private final Map<String, Gateway> gateways = new ConcurrentHashMap<>();

    GatewayFactory(
            Settings settings,
            EgressLog log,
            TrafficMeter traffic,
            PendingApprovals approvals,
            OperatorRules operator,
            CertificateAuthority authority,
            SecretService secrets,
            TokenRenewer renewer,
            TenantService tenants) {
        shared = new Shared(
                log,
                traffic,
                approvals,
                new UpstreamResolver(settings),
                new UpstreamProxy(settings, operator),
                new GuestTls(authority),
                new UpstreamTls(settings),
                renewer,
                settings.limits().egressFlows(),
                (long) settings.limits().egressMibPerSecond() << 20,
                settings.limits().dnsPerSecond());
        loops = new NioEventLoopGroup(HostInfo.cpus(), new DefaultThreadFactory("gateway", true));
        // Once a secret is bound to a host, TLS to that host must no longer be passed through unread.
        secrets.watch(this::reevaluateTenant);
        tenants.watch(this::reevaluateTenant);
    }

    private void reevaluateTenant(TenantId tenant) {
        reevaluateIf(gateway -> gateway.tenant().equals(tenant));
    }

    /** Evaluates every sandbox's open flows again, and returns once the forbidden ones are closed. */
    public void reevaluateAll() {
        reevaluateIf(_ -> true);
    }

    private void reevaluateIf(Predicate<Gateway> affected) {
        gateways.values().stream()
                .filter(affected)
                .map(gateway -> gateway.applyAndReevaluate(() -> {}))
                .toList()
                .forEach(CompletableFuture::join);
    }

    /** Refuses settings that a gateway couldn't work with. */
    public static void validateSettings(Settings settings) {
        var _ = new UpstreamResolver(settings);
        var _ = new UpstreamProxy(settings, new OperatorRules(settings));
        var _ = new UpstreamTls(settings);
    }

    /** Starts the sandbox's gateway in the slot, replacing any earlier one. Returns the action that stops it. */
    public Runnable open(String sandbox, Slot slot, PolicyEvaluator evaluator) {
        return open(sandbox, sandbox, slot, evaluator);
    }

    /** Like {@link #open}, for a build's VMs and imports, and for start commands. Any number of these may write to one log. */
    public Runnable openForTemplate(String logId, Slot slot, PolicyEvaluator evaluator) {
        return open(Ids.next(), logId, slot, evaluator);
    }

    /** Like {@link #openForTemplate}, with a key of its own by which {@link #setEvaluator} finds the gateway. */
    public Runnable open(String key, String logId, Slot slot, PolicyEvaluator evaluator) {
        var gateway = new Gateway(logId, slot, evaluator, loops.next(), shared);
        Gateway previous = gateways.put(key, gateway);
        if (previous != null) {
            previous.close();
        }
        gateway.start();
        return () -> {
            gateways.remove(key, gateway);
            gateway.close();
        };
    }

    /** Gives a running sandbox a new policy, and returns once the flows that it forbids are closed. */
    public void setEvaluator(String sandbox, PolicyEvaluator evaluator) {
        Gateway gateway = gateways.get(sandbox);
        if (gateway != null) {
            gateway.setEvaluator(evaluator).join();
        }
    }

    /** A count that grows whenever the sandbox sends or gets anything. */
    public long trafficBytes(String sandbox) {
        Gateway gateway = gateways.get(sandbox);
        return gateway == null ? 0 : gateway.trafficBytes();
    }

    /** Whether the sandbox has sent a request that is still waiting for its reply, or for the rest of it. */
    public boolean awaitsReply(String sandbox) {
        Gateway gateway = gateways.get(sandbox);
        return gateway != null && gateway.pendingReplies().any();
    }

    /** Ends every flow, so that each gets its entry in the egress log. */
    @Override
    public void close() {
        gateways.values().forEach(Gateway::close);
        shared.renewer().close();
    }
}
