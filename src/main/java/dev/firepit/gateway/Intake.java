package dev.firepit.gateway;

import static java.util.Objects.requireNonNull;

import dev.firepit.egress.Verdict;
import dev.firepit.egress.Verdict.Allowed;
import dev.firepit.network.Nic;
import dev.firepit.rule.Attempt;
import dev.firepit.rule.Host;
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
final class Intake extends ChannelInboundHandlerAdapter {
    /** How long a client is given to speak first, before its server is dialled in case that does. */
    private static final Duration SILENCE = Duration.ofMillis(100);

    private static final Duration PATIENCE = Duration.ofSeconds(5);

    /** A silent client on another port than the web's most likely waits for a greeting, as MySQL's does. */
    private static final Duration MAX_WAIT_FOR_GREETING = Duration.ofSeconds(10);

    private final Gateway gateway;
    private final Place place;
    private final Opening opening = new Opening();
    private final List<ByteBuf> held = new ArrayList<>();
    private @Nullable End guest;
    private @Nullable Future<?> timer;
    private @Nullable Tunnel tunnel;
    private boolean passedOn;

    private Intake(Gateway gateway, Place place) {
        this.gateway = gateway;
        this.place = place;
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
        Host sent = Host.of(socket.localAddress().getAddress());
        var place = new Place(
                sent,
                gateway.book().nameAt(sent, gateway.judge()),
                socket.localAddress().getPort(),
                false);
        Dial.tune(gateway, socket);
        gateway.adopt(socket);
        Attempt stream = place.attempt(Attempt.Kind.TCP);
        if (!gateway.admit(socket)) {
            Flow.note(gateway, "tcp", stream, gateway.tooManyFlows(), null);
            End.abort(socket);
        } else if (sent.text().equals(Nic.USER.hostAddress())) {
            dns.serve(socket);
        } else if (gateway.judge().leavesUnread(stream) && gateway.judge().decide(stream) instanceof Allowed allowed) {
            Tunnel.open(gateway, End.of(socket), stream, allowed, false);
        } else {
            sniff(gateway, place, End.of(socket));
        }
    }

    static void sniff(Gateway gateway, Place place, End outer) {
        var intake = new Intake(gateway, place);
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
        Opening.Protocol protocol =
                tunnel != null && tunnel.hasHeardServer() ? Opening.Protocol.OTHER : opening.read(bytes);
        if (protocol != Opening.Protocol.UNSURE) {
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
        if (event instanceof ChannelInputShutdownEvent && (!held.isEmpty() || !place.isForWeb())) {
            decide(context, Opening.Protocol.OTHER);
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
        timer = gateway.after(place.isForWeb() ? PATIENCE : SILENCE, () -> {
            Attempt stream = place.attempt(Attempt.Kind.TCP);
            if (tunnel != null || gateway.judge().decide(stream) instanceof Allowed) {
                openTunnel();
                passedOn = !held.isEmpty();
                passOn(context);
            } else {
                timer = gateway.after(delayBeforeRefusal(stream), () -> decide(context, Opening.Protocol.OTHER));
            }
        });
    }

    /** Requests may be allowed where a stream isn't, and clients connect ahead of need. */
    private Duration delayBeforeRefusal(Attempt stream) {
        if (gateway.judge().decide(stream.as(Attempt.Kind.CONTACT)) instanceof Allowed) {
            return place.isForWeb() ? Dial.HANDSHAKE_DEADLINE : MAX_WAIT_FOR_GREETING;
        }
        return PATIENCE;
    }

    private void decide(ChannelHandlerContext context, Opening.Protocol protocol) {
        End end = requireNonNull(guest);
        if (protocol == Opening.Protocol.OTHER) {
            openTunnel();
        } else if (tunnel != null && passedOn) {
            tunnel.refuse(Refusal.ambiguous("the first line of a request came too slowly to be judged as one"));
        } else {
            if (tunnel != null) {
                tunnel.abandon();
            }
            if (protocol == Opening.Protocol.TLS && !place.tls()) {
                Hello.read(gateway, place, end);
            } else {
                Site.serve(gateway, place, end, protocol == Opening.Protocol.HTTP_2);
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
        End end = requireNonNull(guest);
        Attempt stream = place.attempt(Attempt.Kind.TCP);
        Verdict verdict = gateway.judge().decide(stream);
        if (verdict instanceof Allowed allowed) {
            tunnel = Tunnel.open(gateway, end, stream, allowed, place.tls());
        } else {
            Flow.note(gateway, place.tls() ? "tls" : "tcp", stream, verdict, null);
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
