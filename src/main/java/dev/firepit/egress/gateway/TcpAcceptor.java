package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.vm.network.Nic;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.time.Duration;

/**
 * Accepts a guest's TCP connections, which all arrive at one socket whatever their destination. It hands each to the
 * DNS server, straight to a {@link TcpTunnel}, or to a {@link ProtocolDetectionHandler}.
 */
final class TcpAcceptor {
    private TcpAcceptor() {}

    static void listen(Gateway gateway, java.nio.channels.ServerSocketChannel socket, DnsService dns) {
        var listener = new NioServerSocketChannel(socket);
        listener.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object accepted) {
                accept(gateway, (SocketChannel) accepted, dns);
            }

            // The process has most likely run out of file descriptors, so accepting again at once would spin.
            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                listener.config().setAutoRead(false);
                var _ = gateway.schedule(
                        Duration.ofSeconds(1), () -> listener.config().setAutoRead(true));
            }
        });
        gateway.registerSocket(listener);
    }

    private static void accept(Gateway gateway, SocketChannel socket, DnsService dns) {
        // The listener is transparent, so the socket's local address is the one that the guest connected to.
        HostName address = HostName.of(socket.localAddress().getAddress());
        var destination = new Destination(
                address,
                gateway.virtualAddresses().nameOf(address, gateway.evaluator()),
                socket.localAddress().getPort(),
                false);
        UpstreamDialer.configureSocket(gateway, socket);
        gateway.registerSocket(socket);
        ConnectionAttempt attempt = destination.attempt(ConnectionAttempt.Kind.TCP);
        if (!gateway.tryAdmitFlow(socket)) {
            Flow.logDecision(gateway, "tcp", attempt, gateway.tooManyFlows(), null);
            ChannelEnd.abort(socket);
        } else if (address.text().equals(Nic.USER.hostAddress())) {
            dns.serveTcp(socket);
        } else if (gateway.evaluator().skipsProtocolDetection(attempt)
                && gateway.evaluator().decide(attempt) instanceof Allowed allowed) {
            TcpTunnel.open(gateway, ChannelEnd.of(socket), attempt, allowed, false);
        } else {
            ProtocolDetectionHandler.install(gateway, destination, ChannelEnd.of(socket));
        }
    }
}
