package dev.firepit.egress.gateway;

import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.FixedRecvByteBufAllocator;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.DatagramPacket;
import io.netty.channel.socket.InternetProtocolFamily;
import io.netty.channel.socket.nio.NioDatagramChannel;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Relays UDP to the addresses that the policy allows. A datagram that is refused, or over a limit, is dropped. */
final class UdpRelay {
    private static final String PROTOCOL = "udp";
    private static final Duration IDLE_TIMEOUT = Duration.ofSeconds(60);
    private static final Duration REFUSAL_LOG_INTERVAL = Duration.ofSeconds(5);

    private record Endpoints(InetSocketAddress guest, InetSocketAddress server) {}

    private final Gateway gateway;
    private final NetNamespace namespace;
    private final Map<Endpoints, Session> sessions = new HashMap<>();
    private @Nullable InetSocketAddress lastRefused;
    private long lastRefusedAt;

    UdpRelay(Gateway gateway, NetNamespace namespace) {
        this.gateway = gateway;
        this.namespace = namespace;
    }

    void listen(java.nio.channels.DatagramChannel socket) {
        UdpListener.open(gateway, socket, packet -> {
            var endpoints = new Endpoints(packet.sender(), packet.recipient());
            Session session = sessions.containsKey(endpoints) ? sessions.get(endpoints) : openSession(endpoints);
            if (session != null) {
                session.send(packet);
            }
        });
    }

    /** Asks the policy about the first datagram between two endpoints. Returns null if no session was opened. */
    private @Nullable Session openSession(Endpoints endpoints) {
        HostName address = HostName.of(endpoints.server.getAddress());
        var attempt = ConnectionAttempt.of(
                ConnectionAttempt.Kind.UDP,
                gateway.virtualAddresses().nameOf(address, gateway.evaluator()),
                address,
                endpoints.server.getPort());
        Decision decision = VirtualAddresses.isVirtual(address)
                ? new Refused(Reason.NOT_ALLOWED, "UDP is allowed by address only, and this went to a name")
                : gateway.evaluator().decide(attempt);
        if (decision instanceof Allowed allowed) {
            try {
                // This socket is bound to the server's address inside the sandbox's namespace. Replies therefore seem
                // to come from the server, and the guest's later datagrams arrive here.
                var guestSocket = new NioDatagramChannel(namespace.bindTransparently(endpoints.server));
                if (gateway.tryAdmitFlow(guestSocket)) {
                    return new Session(endpoints, guestSocket, attempt, allowed);
                }
                guestSocket.unsafe().closeForcibly();
                decision = gateway.tooManyFlows();
            } catch (IOException e) {
                Flow.logDecision(gateway, PROTOCOL, attempt, decision, e.getMessage());
                return null;
            }
        }
        if (!endpoints.server.equals(lastRefused)
                || System.nanoTime() - lastRefusedAt > REFUSAL_LOG_INTERVAL.toNanos()) {
            lastRefused = endpoints.server;
            lastRefusedAt = System.nanoTime();
            Flow.logDecision(gateway, PROTOCOL, attempt, decision, null);
        }
        return null;
    }

    private void startReading(NioDatagramChannel channel, Consumer<DatagramPacket> receiver) {
        channel.config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(UdpListener.MAX_DATAGRAM_BYTES));
        channel.pipeline().addLast(new SimpleChannelInboundHandler<DatagramPacket>() {
            @Override
            protected void channelRead0(ChannelHandlerContext context, DatagramPacket packet) {
                receiver.accept(packet);
            }

            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                // An ICMP error for an earlier datagram is no reason to end the session.
            }
        });
        gateway.registerSocket(channel);
    }

    /** The two sockets that relay between one port of the guest and one port of a server. */
    private final class Session {
        private final Endpoints endpoints;
        private final NioDatagramChannel guestSocket;
        private final NioDatagramChannel serverSocket = new NioDatagramChannel(InternetProtocolFamily.IPv4);
        private final Flow flow;
        private boolean usedSinceIdleCheck;

        Session(Endpoints endpoints, NioDatagramChannel guestSocket, ConnectionAttempt attempt, Allowed allowed) {
            this.endpoints = endpoints;
            this.guestSocket = guestSocket;
            flow = Flow.open(gateway, PROTOCOL, attempt, allowed, this::close);
            sessions.put(endpoints, this);
            startReading(guestSocket, this::send);
            startReading(serverSocket, packet -> flow.addReceived(forward(packet, guestSocket)));
            var _ = guestSocket.connect(endpoints.guest);
            var _ = serverSocket.connect(endpoints.server);
            var _ = gateway.schedule(IDLE_TIMEOUT, this::closeIfIdle);
        }

        void send(DatagramPacket packet) {
            flow.addSent(forward(packet, serverSocket));
        }

        private int forward(DatagramPacket packet, Channel to) {
            usedSinceIdleCheck = true;
            if (gateway.evaluator().isFenced() || gateway.throttleDelayNanos() > 0 || !to.isWritable()) {
                return 0;
            }
            int bytes = packet.content().readableBytes();
            gateway.chargeBandwidth(bytes);
            var _ = to.writeAndFlush(packet.content().retain());
            return bytes;
        }

        private void closeIfIdle() {
            if (usedSinceIdleCheck && !flow.isEnded()) {
                usedSinceIdleCheck = false;
                var _ = gateway.schedule(IDLE_TIMEOUT, this::closeIfIdle);
            } else {
                flow.end(null);
                close();
            }
        }

        private void close() {
            sessions.remove(endpoints, this);
            ChannelEnd.abort(guestSocket);
            ChannelEnd.abort(serverSocket);
        }
    }
}
