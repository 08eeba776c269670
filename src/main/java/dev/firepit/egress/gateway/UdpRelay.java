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

/** Carries UDP to addresses that are allowed. A datagram that is refused, or over a limit, is dropped. */
final class UdpRelay {
    private static final String PROTOCOL = "udp";
    private static final Duration IDLE = Duration.ofSeconds(60);
    private static final Duration REPEAT = Duration.ofSeconds(5);

    private record Pair(InetSocketAddress guest, InetSocketAddress server) {}

    private final Gateway gateway;
    private final NetNamespace namespace;
    private final Map<Pair, Session> sessions = new HashMap<>();
    private @Nullable InetSocketAddress lastRefused;
    private long lastRefusedAt;

    UdpRelay(Gateway gateway, NetNamespace namespace) {
        this.gateway = gateway;
        this.namespace = namespace;
    }

    void listen(java.nio.channels.DatagramChannel socket) {
        UdpListener.open(gateway, socket, packet -> {
            var pair = new Pair(packet.sender(), packet.recipient());
            Session session = sessions.containsKey(pair) ? sessions.get(pair) : begin(pair);
            if (session != null) {
                session.send(packet);
            }
        });
    }

    private @Nullable Session begin(Pair pair) {
        HostName address = HostName.of(pair.server.getAddress());
        var attempt = ConnectionAttempt.of(
                ConnectionAttempt.Kind.UDP,
                gateway.book().nameAt(address, gateway.judge()),
                address,
                pair.server.getPort());
        Decision verdict = VirtualAddresses.isStandIn(address)
                ? new Refused(Reason.NOT_ALLOWED, "UDP is allowed by address only, and this went to a name")
                : gateway.judge().decide(attempt);
        if (verdict instanceof Allowed allowed) {
            try {
                // Bound to the server's address, this answers in its name, and gets the guest's later datagrams.
                var inside = new NioDatagramChannel(namespace.bindTransparently(pair.server));
                if (gateway.admit(inside)) {
                    return new Session(pair, inside, attempt, allowed);
                }
                inside.unsafe().closeForcibly();
                verdict = gateway.tooManyFlows();
            } catch (IOException e) {
                Flow.note(gateway, PROTOCOL, attempt, verdict, e.getMessage());
                return null;
            }
        }
        if (!pair.server.equals(lastRefused) || System.nanoTime() - lastRefusedAt > REPEAT.toNanos()) {
            lastRefused = pair.server;
            lastRefusedAt = System.nanoTime();
            Flow.note(gateway, PROTOCOL, attempt, verdict, null);
        }
        return null;
    }

    private void open(NioDatagramChannel channel, Consumer<DatagramPacket> receiver) {
        channel.config().setRecvByteBufAllocator(new FixedRecvByteBufAllocator(UdpListener.LONGEST_DATAGRAM));
        channel.pipeline().addLast(new SimpleChannelInboundHandler<DatagramPacket>() {
            @Override
            protected void channelRead0(ChannelHandlerContext context, DatagramPacket packet) {
                receiver.accept(packet);
            }

            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                // An earlier datagram found no listener, which is no fault of the next.
            }
        });
        gateway.adopt(channel);
    }

    private final class Session {
        private final Pair pair;
        private final NioDatagramChannel inside;
        private final NioDatagramChannel outside = new NioDatagramChannel(InternetProtocolFamily.IPv4);
        private final Flow flow;
        private boolean used;

        Session(Pair pair, NioDatagramChannel inside, ConnectionAttempt attempt, Allowed allowed) {
            this.pair = pair;
            this.inside = inside;
            flow = Flow.open(gateway, PROTOCOL, attempt, allowed, this::close);
            sessions.put(pair, this);
            open(inside, this::send);
            open(outside, packet -> flow.addReceived(pass(packet, inside)));
            var _ = inside.connect(pair.guest);
            var _ = outside.connect(pair.server);
            var _ = gateway.after(IDLE, this::closeIfIdle);
        }

        void send(DatagramPacket packet) {
            flow.addSent(pass(packet, outside));
        }

        private int pass(DatagramPacket packet, Channel to) {
            used = true;
            if (gateway.judge().isFenced() || gateway.nanosInDebt() > 0 || !to.isWritable()) {
                return 0;
            }
            int bytes = packet.content().readableBytes();
            gateway.charge(bytes);
            var _ = to.writeAndFlush(packet.content().retain());
            return bytes;
        }

        private void closeIfIdle() {
            if (used && !flow.isOver()) {
                used = false;
                var _ = gateway.after(IDLE, this::closeIfIdle);
            } else {
                flow.end(null);
                close();
            }
        }

        private void close() {
            sessions.remove(pair, this);
            ChannelEnd.abort(inside);
            ChannelEnd.abort(outside);
        }
    }
}
