package dev.firepit.egress.gateway;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.TokenBucket;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.EgressLogEntry;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.vm.network.Slot;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The gateway of one running sandbox: its policy evaluator, its limits, and all of its open sockets and flows. Its
 * mutable state is confined to one event loop.
 */
final class Gateway {
    private static final Duration BANDWIDTH_BURST = Duration.ofMillis(250);

    /** Besides the guest's own socket, a flow may have one to its server, and one that is idle or closing. */
    private static final int SOCKETS_PER_FLOW = 3;

    /**
     * Something open, such as a flow or a connection, that must react when the policy changes or the gateway closes.
     */
    interface OpenResource {
        /** Evaluates the resource against the current policy, and closes it if it is no longer allowed. */
        void onPolicyChange();

        /** Releases the resource. */
        void onGatewayClose();
    }

    private final String sandbox;
    private final Slot slot;
    private final EventLoop loop;
    private final GatewayFactory.Shared shared;
    private final VirtualAddresses virtualAddresses = new VirtualAddresses();
    private final SandboxResolver resolver;
    private final TokenBucket bandwidth;
    private final BodyBudget bodyBudget = new BodyBudget();
    private final Set<Channel> sockets = new HashSet<>();
    private final Set<OpenResource> openResources = new LinkedHashSet<>();
    private final AtomicLong trafficBytes = new AtomicLong();
    private final PendingReplies pendingReplies = new PendingReplies();
    private final ApprovalLimit approvalLimit;
    private final TenantId tenant;
    private PolicyEvaluator evaluator;
    private int openFlows;
    private boolean closed;

    Gateway(String sandbox, Slot slot, PolicyEvaluator evaluator, EventLoop loop, GatewayFactory.Shared shared) {
        this.sandbox = sandbox;
        this.slot = slot;
        this.evaluator = evaluator;
        tenant = evaluator.tenant();
        this.loop = loop;
        this.shared = shared;
        resolver = new SandboxResolver(shared.resolver(), loop, shared.queriesPerSecond());
        bandwidth = new TokenBucket((double) shared.bytesPerSecond(), BANDWIDTH_BURST);
        approvalLimit = new ApprovalLimit(shared.approvals().maxPerSandbox());
    }

    /** Starts to serve DNS, UDP and TCP on the sockets that the slot has bound in the sandbox's namespace. */
    void start() {
        loop.execute(() -> {
            var dns = new DnsService(this);
            dns.listenUdp(slot.gatewaySockets().dns());
            new UdpRelay(this, slot.namespace()).listen(slot.gatewaySockets().udp());
            TcpAcceptor.listen(this, slot.gatewaySockets().tcp(), dns);
        });
    }

    CompletableFuture<Boolean> setEvaluator(PolicyEvaluator next) {
        return applyAndReevaluate(() -> evaluator = next);
    }

    /** Runs the step, and then evaluates every open resource again. Completes once the forbidden ones are closed. */
    CompletableFuture<Boolean> applyAndReevaluate(Runnable step) {
        return runOnLoop(() -> {
            step.run();
            List.copyOf(openResources).forEach(OpenResource::onPolicyChange);
        });
    }

    void close() {
        runOnLoop(() -> {
                    closed = true;
                    List.copyOf(openResources).forEach(OpenResource::onGatewayClose);
                    List.copyOf(sockets).forEach(ChannelEnd::abort);
                })
                .join();
    }

    /**
     * Runs the step on the event loop. The result completes one iteration of the loop later, because only then does the
     * JDK really close a socket.
     */
    private CompletableFuture<Boolean> runOnLoop(Runnable step) {
        var done = new CompletableFuture<Boolean>();
        loop.execute(() -> {
            try {
                step.run();
                var _ = schedule(Duration.ofMillis(1), () -> done.complete(true));
            } catch (RuntimeException | Error e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    String sandbox() {
        return sandbox;
    }

    ApprovalLimit approvalLimit() {
        return approvalLimit;
    }

    TenantId tenant() {
        return tenant;
    }

    PolicyEvaluator evaluator() {
        return evaluator;
    }

    EventLoop loop() {
        return loop;
    }

    GatewayFactory.Shared shared() {
        return shared;
    }

    SandboxResolver resolver() {
        return resolver;
    }

    PendingReplies pendingReplies() {
        return pendingReplies;
    }

    BodyBudget bodyBudget() {
        return bodyBudget;
    }

    VirtualAddresses virtualAddresses() {
        return virtualAddresses;
    }

    Future<?> schedule(Duration delay, Runnable step) {
        return loop.schedule(step, delay.toNanos(), NANOSECONDS);
    }

    void track(OpenResource resource) {
        openResources.add(resource);
    }

    void untrack(OpenResource resource) {
        openResources.remove(resource);
    }

    /** Registers a socket with the event loop if necessary, and makes sure that it closes when the gateway does. */
    void registerSocket(Channel socket) {
        if (!socket.isRegistered()) {
            var _ = loop.register(socket);
        }
        sockets.add(socket);
        socket.closeFuture().addListener(_ -> sockets.remove(socket));
        if (closed) {
            ChannelEnd.abort(socket);
        }
    }

    /** Counts the channel against the limit on open flows until it closes. Returns false if the limit is reached. */
    boolean tryAdmitFlow(Channel channel) {
        if (openFlows >= shared.maxFlows()) {
            return false;
        }
        openFlows++;
        channel.closeFuture().addListener(_ -> openFlows--);
        return true;
    }

    boolean canOpenSocket() {
        return sockets.size() + resolver.pendingLookups() < SOCKETS_PER_FLOW * (shared.maxFlows() + 1);
    }

    Refused tooManyFlows() {
        return new Refused(
                Reason.OVER_LIMIT, "the sandbox has %d flows open, which is its limit".formatted(shared.maxFlows()));
    }

    void chargeBandwidth(int bytes) {
        bandwidth.spend(bytes);
        trafficBytes.addAndGet(bytes);
    }

    /** How long the sandbox must wait until it is within its bandwidth limit again, or 0. */
    long throttleDelayNanos() {
        return bandwidth.nanosUntilAvailable();
    }

    long trafficBytes() {
        return trafficBytes.get();
    }

    void countUsage(long sentBytes, long receivedBytes) {
        shared.traffic().count(tenant, sandbox, sentBytes, receivedBytes);
    }

    void log(EgressLogEntry entry) {
        shared.log().append(tenant, sandbox, entry);
    }
}
