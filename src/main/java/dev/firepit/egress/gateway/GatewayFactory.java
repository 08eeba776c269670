package dev.firepit.egress.gateway;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Setting;
import dev.firepit.base.settings.Settings;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.OperatorRules;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.egress.secret.SecretService;
import dev.firepit.tenant.TenantService;
import dev.firepit.vm.network.Slot;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Opens a gateway for each running sandbox, and holds what they share. Its threads are apart from the API's. */
@Singleton
public final class GatewayFactory implements AutoCloseable {
    /** What every gateway uses. */
    record Shared(
            EgressLog log,
            UpstreamResolver resolver,
            UpstreamProxy proxy,
            GuestTls guestTls,
            UpstreamTls serverTls,
            int mostFlows,
            long bytesPerSecond,
            int queriesPerSecond) {}

    private final Shared shared;
    private final EventLoopGroup loops;
    private final Map<String, Gateway> open = new ConcurrentHashMap<>();

    GatewayFactory(
            Settings settings,
            EgressLog log,
            OperatorRules operator,
            CertificateAuthority authority,
            SecretService secrets,
            TenantService tenants) {
        shared = new Shared(
                log,
                new UpstreamResolver(settings),
                new UpstreamProxy(settings, operator),
                new GuestTls(authority),
                new UpstreamTls(settings),
                settings.integer(Setting.EGRESS_FLOWS),
                (long) settings.integer(Setting.EGRESS_MIB_PER_SECOND) << 20,
                settings.integer(Setting.DNS_PER_SECOND));
        loops = new NioEventLoopGroup(HostInfo.cpus(), new DefaultThreadFactory("gateway", true));
        // A host that has just got a secret must no longer be passed through.
        secrets.watch(this::judgeAgain);
        tenants.watch(this::judgeAgain);
    }

    private void judgeAgain(TenantId tenant) {
        judgeAgainIf(gateway -> gateway.tenant().equals(tenant));
    }

    public void judgeAllAgain() {
        judgeAgainIf(_ -> true);
    }

    private void judgeAgainIf(Predicate<Gateway> concerned) {
        open.values().stream()
                .filter(concerned)
                .map(gateway -> gateway.change(() -> {}))
                .toList()
                .forEach(CompletableFuture::join);
    }

    /** Refuses settings that a gateway couldn't work with. */
    public static void check(Settings settings) {
        var _ = new UpstreamResolver(settings);
        var _ = new UpstreamProxy(settings, new OperatorRules(settings));
        var _ = new UpstreamTls(settings);
    }

    /** Serves the slot in place of any earlier one of this sandbox. Returns the step that stops it. */
    public Runnable open(String sandbox, Slot slot, PolicyEvaluator evaluator) {
        return open(sandbox, sandbox, slot, evaluator);
    }

    /** Like {@link #open}, for a template's start command. Any number of these may write to one log. */
    public Runnable openForStart(String log, Slot slot, PolicyEvaluator evaluator) {
        return open(Ids.next(), log, slot, evaluator);
    }

    private Runnable open(String key, String log, Slot slot, PolicyEvaluator evaluator) {
        var gateway = new Gateway(log, slot, evaluator, loops.next(), shared);
        Gateway earlier = open.put(key, gateway);
        if (earlier != null) {
            earlier.close();
        }
        gateway.start();
        return () -> {
            open.remove(key, gateway);
            gateway.close();
        };
    }

    /** Returns once the flows that the new judge forbids are closed. */
    public void setJudge(String sandbox, PolicyEvaluator evaluator) {
        Gateway gateway = open.get(sandbox);
        if (gateway != null) {
            gateway.setJudge(evaluator).join();
        }
    }

    /** A count that grows whenever the sandbox sends or gets anything. */
    public long traffic(String sandbox) {
        Gateway gateway = open.get(sandbox);
        return gateway == null ? 0 : gateway.traffic();
    }

    /** Whether the sandbox has sent a request that is still waiting for its reply, or for the rest of it. */
    public boolean awaitsReply(String sandbox) {
        Gateway gateway = open.get(sandbox);
        return gateway != null && gateway.pendingReplies().any();
    }

    /** Ends every flow, so that each gets its line in the log. */
    @Override
    public void close() {
        open.values().forEach(Gateway::close);
    }
}
