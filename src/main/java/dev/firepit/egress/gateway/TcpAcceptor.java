package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.base.rule.HostName;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.vm.network.Nic;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Takes a guest's TCP connections, and hands each to the relay for what it turns out to speak. */
final class TcpAcceptor extends ChannelInboundHandlerAdapter {
    /** How long a client is given to speak first, before its server is dialled in case that does. */
    private static final Duration SILENCE = Duration.ofMillis(100);

    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** A silent client on another port than the web's most likely waits for a greeting, as MySQL's does. */
    private static final Duration MAX_WAIT_FOR_GREETING = Duration.ofSeconds(10);

    private final Gateway gateway;
    private final Destination destination;
    private final ProtocolDetector opening = new ProtocolDetector();
    private final List<ByteBuf> held = new ArrayList<>();
    private @Nullable ChannelEnd guest;
    private @Nullable Future<?> timer;
    private @Nullable TcpTunnel tunnel;
    private boolean passedOn;

    private TcpAcceptor(Gateway gateway, Destination destination) {
        this.gateway = gateway;
        this.destination = destination;
    }

    static void listen(Gateway gateway, java.nio.channels.ServerSocketChannel socket, DnsService dns) {
        var listener = new NioServerSocketChannel(socket);
        listener.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object accepted) {
                accept(gateway, (SocketChannel) accepted, dns);
            }

            // Out of descriptors, most likely; trying again at once would spin.
            @Override
            public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
                listener.config().setAutoRead(false);
                var _ = gateway.after(
                        Duration.ofSeconds(1), () -> listener.config().setAutoRead(true));
            }
        });
        gateway.adopt(listener);
    }

    private static void accept(Gateway gateway, SocketChannel socket, DnsService dns) {
        HostName sent = HostName.of(socket.localAddress().getAddress());
        var destination = new Destination(
                sent,
                gateway.book().nameAt(sent, gateway.judge()),
                socket.localAddress().getPort(),
                false);
        UpstreamDialer.tune(gateway, socket);
        gateway.adopt(socket);
        ConnectionAttempt stream = destination.attempt(ConnectionAttempt.Kind.TCP);
        if (!gateway.admit(socket)) {
            Flow.note(gateway, "tcp", stream, gateway.tooManyFlows(), null);
            ChannelEnd.abort(socket);
        } else if (sent.text().equals(Nic.USER.hostAddress())) {
            dns.serve(socket);
        } else if (gateway.judge().leavesUnread(stream) && gateway.judge().decide(stream) instanceof Allowed allowed) {
            TcpTunnel.open(gateway, ChannelEnd.of(socket), stream, allowed, false);
        } else {
            sniff(gateway, destination, ChannelEnd.of(socket));
        }
    }

    static void sniff(Gateway gateway, Destination destination, ChannelEnd outer) {
        var intake = new TcpAcceptor(gateway, destination);
        outer.behind(end -> intake.guest = end, intake).watch();
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        awaitSilence(context);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        var bytes = (ByteBuf) message;
        held.add(bytes);
        ProtocolDetector.Protocol protocol =
                tunnel != null && tunnel.hasHeardServer() ? ProtocolDetector.Protocol.OTHER : opening.read(bytes);
        if (protocol != ProtocolDetector.Protocol.UNSURE) {
            decide(context, protocol);
            return;
        }
        if (passedOn) {
            passOn(context);
        } else {
            awaitSilence(context);
        }
        context.read();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent && (!held.isEmpty() || !destination.isForWeb())) {
            decide(context, ProtocolDetector.Protocol.OTHER);
        }
        context.fireUserEventTriggered(event);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        cancelTimer();
        held.forEach(ByteBuf::release);
        held.clear();
    }

    private void awaitSilence(ChannelHandlerContext context) {
        cancelTimer();
        timer = gateway.after(destination.isForWeb() ? PATIENCE : SILENCE, () -> {
            ConnectionAttempt stream = destination.attempt(ConnectionAttempt.Kind.TCP);
            if (tunnel != null || gateway.judge().decide(stream) instanceof Allowed) {
                openTunnel();
                passedOn = !held.isEmpty();
                passOn(context);
            } else {
                timer = gateway.after(
                        delayBeforeRefusal(stream), () -> decide(context, ProtocolDetector.Protocol.OTHER));
            }
        });
    }

    /** Requests may be allowed where a stream isn't, and clients connect ahead of need. */
    private Duration delayBeforeRefusal(ConnectionAttempt stream) {
        if (gateway.judge().decide(stream.as(ConnectionAttempt.Kind.CONTACT)) instanceof Allowed) {
            return destination.isForWeb() ? UpstreamDialer.HANDSHAKE_DEADLINE : MAX_WAIT_FOR_GREETING;
        }
        return PATIENCE;
    }

    private void decide(ChannelHandlerContext context, ProtocolDetector.Protocol protocol) {
        ChannelEnd end = requireNonNull(guest);
        if (protocol == ProtocolDetector.Protocol.OTHER) {
            openTunnel();
        } else if (tunnel != null && passedOn) {
            tunnel.refuse(DeniedException.ambiguous("the first line of a request came too slowly to be judged as one"));
        } else {
            if (tunnel != null) {
                tunnel.abandon();
            }
            if (protocol == ProtocolDetector.Protocol.TLS && !destination.tls()) {
                ClientHelloHandler.read(gateway, destination, end);
            } else {
                GuestHttpConnection.serve(gateway, destination, end, protocol == ProtocolDetector.Protocol.HTTP_2);
            }
        }
        passOn(context);
        if (!context.isRemoved()) {
            context.pipeline().remove(this);
        }
    }

    private void openTunnel() {
        if (tunnel != null) {
            return;
        }
        ChannelEnd end = requireNonNull(guest);
        ConnectionAttempt stream = destination.attempt(ConnectionAttempt.Kind.TCP);
        Decision verdict = gateway.judge().decide(stream);
        if (verdict instanceof Allowed allowed) {
            tunnel = TcpTunnel.open(gateway, end, stream, allowed, destination.tls());
        } else {
            Flow.note(gateway, destination.tls() ? "tls" : "tcp", stream, verdict, null);
            end.abort();
        }
    }

    private void passOn(ChannelHandlerContext context) {
        List<ByteBuf> passing = List.copyOf(held);
        held.clear();
        passing.forEach(context::fireChannelRead);
        context.fireChannelReadComplete();
    }

    private void cancelTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }
}
