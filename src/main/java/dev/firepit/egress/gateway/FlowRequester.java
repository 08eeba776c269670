package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision.Refused;
import dev.firepit.egress.policy.PolicyEvaluator;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.Future;
import java.net.InetAddress;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Gives the dialer a guest's flow, whose sockets, lookups and bytes count against its sandbox's limits. */
record FlowRequester(Gateway gateway, Flow flow) implements UpstreamDialer.Requester {
    @Override
    public EventLoop loop() {
        return gateway.loop();
    }

    @Override
    public PolicyEvaluator evaluator() {
        return gateway.evaluator();
    }

    @Override
    public ConnectionAttempt attempt() {
        return flow.attempt();
    }

    @Override
    public boolean isEnded() {
        return flow.isEnded();
    }

    @Override
    public Optional<Refused> tryUseAddress(HostName address) {
        return flow.tryUseAddress(address);
    }

    @Override
    public Optional<Refused> tryAdmit(@Nullable HostName lookup) {
        SandboxResolver resolver = gateway.resolver();
        if (!gateway.canOpenSocket()) {
            return Optional.of(gateway.tooManyFlows());
        }
        return lookup == null || resolver.isRecent(lookup.text()) || resolver.tryAcquireQuery()
                ? Optional.empty()
                : Optional.of(resolver.rateLimitRefusal());
    }

    @Override
    public Future<List<InetAddress>> addresses(String name) {
        return gateway.resolver().addresses(name);
    }

    @Override
    public void configure(SocketChannel socket) {
        UpstreamDialer.configureSocket(gateway, socket);
    }

    @Override
    public void register(SocketChannel socket) {
        gateway.registerSocket(socket);
    }
}
