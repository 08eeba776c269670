package dev.firepit.egress.gateway;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.TokenBucket;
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

/** One sandbox's way out: its judge, its limits, and everything that it has open. */
final class Gateway {
    private static final Duration BANDWIDTH_BURST = Duration.ofMillis(250);

    /** Besides the guest's own socket, a flow may have one to its server, and one that is idle or closing. */
    private static final int SOCKETS_PER_FLOW = 3;

    /** What a change of policy may have to close. */
    interface Holding {
        void reconsider();

        /** The gateway is closing. */
        void drop();
    }

    private final String sandbox;
    private final Slot slot;
    private final EventLoop loop;
    private final GatewayFactory.Shared shared;
    private final VirtualAddresses book = new VirtualAddresses();
    private final SandboxResolver lookups;
    private final TokenBucket bandwidth;
    private final Set<Channel> sockets = new HashSet<>();
    private final Set<Holding> holdings = new LinkedHashSet<>();
    private final AtomicLong traffic = new AtomicLong();
    private final PendingReplies pendingReplies = new PendingReplies();
    private final TenantId tenant;
    private PolicyEvaluator evaluator;
    private int flows;
    private boolean closed;

    Gateway(String sandbox, Slot slot, PolicyEvaluator evaluator, EventLoop loop, GatewayFactory.Shared shared) {
        this.sandbox = sandbox;
        this.slot = slot;
        this.evaluator = evaluator;
        tenant = evaluator.tenant();
        this.loop = loop;
        this.shared = shared;
        lookups = new SandboxResolver(shared.resolver(), loop, shared.queriesPerSecond());
        bandwidth = new TokenBucket((double) shared.bytesPerSecond(), BANDWIDTH_BURST);
    }

    void start() {
        loop.execute(() -> {
            var dns = new DnsService(this);
            dns.listen(slot.doors().dns());
            new UdpRelay(this, slot.namespace()).listen(slot.doors().udp());
            TcpAcceptor.listen(this, slot.doors().tcp(), dns);
        });
    }

    CompletableFuture<Boolean> setJudge(PolicyEvaluator next) {
        return change(() -> evaluator = next);
    }

    CompletableFuture<Boolean> change(Runnable step) {
        return settled(() -> {
            step.run();
            List.copyOf(holdings).forEach(Holding::reconsider);
        });
    }

    void close() {
        settled(() -> {
                    closed = true;
                    List.copyOf(holdings).forEach(Holding::drop);
                    List.copyOf(sockets).forEach(ChannelEnd::abort);
                })
                .join();
    }

    /** The JDK really closes a socket only at the loop's next turn, so this waits for that too. */
    private CompletableFuture<Boolean> settled(Runnable step) {
        var done = new CompletableFuture<Boolean>();
        loop.execute(() -> {
            try {
                step.run();
                var _ = after(Duration.ofMillis(1), () -> done.complete(true));
            } catch (RuntimeException | Error e) {
                done.completeExceptionally(e);
            }
        });
        return done;
    }

    TenantId tenant() {
        return tenant;
    }

    PolicyEvaluator judge() {
        return evaluator;
    }

    EventLoop loop() {
        return loop;
    }

    GatewayFactory.Shared shared() {
        return shared;
    }

    SandboxResolver lookups() {
        return lookups;
    }

    PendingReplies pendingReplies() {
        return pendingReplies;
    }

    VirtualAddresses book() {
        return book;
    }

    Future<?> after(Duration delay, Runnable step) {
        return loop.schedule(step, delay.toNanos(), NANOSECONDS);
    }

    void hold(Holding holding) {
        holdings.add(holding);
    }

    void release(Holding holding) {
        holdings.remove(holding);
    }

    /** Registers a socket with the loop, unless it is already, and closes it with the gateway. */
    void adopt(Channel socket) {
        if (!socket.isRegistered()) {
            var _ = loop.register(socket);
        }
        sockets.add(socket);
        socket.closeFuture().addListener(_ -> sockets.remove(socket));
        if (closed) {
            ChannelEnd.abort(socket);
        }
    }

    /** Counts the channel as a flow until it closes, if the sandbox may have another. */
    boolean admit(Channel channel) {
        if (flows >= shared.mostFlows()) {
            return false;
        }
        flows++;
        channel.closeFuture().addListener(_ -> flows--);
        return true;
    }

    boolean hasRoomToDial() {
        return sockets.size() + lookups.pending() < SOCKETS_PER_FLOW * (shared.mostFlows() + 1);
    }

    Refused tooManyFlows() {
        return new Refused(
                Reason.OVER_LIMIT, "the sandbox has %d flows open, which is its limit".formatted(shared.mostFlows()));
    }

    void charge(int bytes) {
        bandwidth.spend(bytes);
        traffic.addAndGet(bytes);
    }

    long nanosInDebt() {
        return bandwidth.nanosInDebt();
    }

    long traffic() {
        return traffic.get();
    }

    void log(EgressLogEntry line) {
        shared.log().append(tenant, sandbox, line);
    }
}
