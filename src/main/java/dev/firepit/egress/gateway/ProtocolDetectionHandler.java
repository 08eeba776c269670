package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.util.concurrent.Future;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Buffers a connection's first bytes until its protocol is known, and then hands it to {@link ClientHelloHandler},
 * {@link GuestHttpConnection} or {@link TcpTunnel}. It also runs inside terminated TLS if ALPN chose no protocol.
 *
 * <p>In some protocols the server sends first. So if the client stays silent and the policy allows plain TCP, a tunnel
 * is opened early. That tunnel is abandoned if the client then starts TLS or HTTP.
 */
final class ProtocolDetectionHandler extends ChannelInboundHandlerAdapter {
    /** How long a client may stay silent before the gateway connects to the server, in case the server sends first. */
    private static final Duration FIRST_BYTES_TIMEOUT = Duration.ofMillis(100);

    /** The same timeout for ports 80 and 443. It is also the delay before a forbidden silent connection is refused. */
    private static final Duration WEB_FIRST_BYTES_TIMEOUT = Duration.ofSeconds(5);

    /** On other ports than 80 and 443, a silent client most likely waits for a server's greeting, as MySQL's does. */
    private static final Duration MAX_WAIT_FOR_GREETING = Duration.ofSeconds(10);

    private final Gateway gateway;
    private final Destination destination;
    private final ProtocolDetector detector = new ProtocolDetector();
    private final List<ByteBuf> buffered = new ArrayList<>();
    private @Nullable ChannelEnd guest;
    private @Nullable Future<?> timer;
    private @Nullable TcpTunnel tunnel;

    /**
     * Whether bytes went into the tunnel before the protocol was known, so that it is too late to treat them as HTTP.
     */
    private boolean forwardedEarly;

    private ProtocolDetectionHandler(Gateway gateway, Destination destination) {
        this.gateway = gateway;
        this.destination = destination;
    }

    static void install(Gateway gateway, Destination destination, ChannelEnd guestEnd) {
        var handler = new ProtocolDetectionHandler(gateway, destination);
        guestEnd.withHandlers(end -> handler.guest = end, handler).requestRead();
    }

    @Override
    public void handlerAdded(ChannelHandlerContext context) {
        restartSilenceTimer(context);
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        var bytes = (ByteBuf) message;
        buffered.add(bytes);
        ProtocolDetector.Protocol protocol =
                tunnel != null && tunnel.hasServerSentData() ? ProtocolDetector.Protocol.OTHER : detector.read(bytes);
        if (protocol != ProtocolDetector.Protocol.UNSURE) {
            dispatch(context, protocol);
            return;
        }
        if (forwardedEarly) {
            forwardBuffered(context);
        } else {
            restartSilenceTimer(context);
        }
        context.read();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent && (!buffered.isEmpty() || !destination.isOnWebPort())) {
            dispatch(context, ProtocolDetector.Protocol.OTHER);
        }
        context.fireUserEventTriggered(event);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        cancelTimer();
        buffered.forEach(ByteBuf::release);
        buffered.clear();
    }

    private void restartSilenceTimer(ChannelHandlerContext context) {
        cancelTimer();
        timer = gateway.schedule(destination.isOnWebPort() ? WEB_FIRST_BYTES_TIMEOUT : FIRST_BYTES_TIMEOUT, () -> {
            ConnectionAttempt attempt = destination.attempt(ConnectionAttempt.Kind.TCP);
            if (tunnel != null || gateway.evaluator().decide(attempt) instanceof Allowed) {
                openTunnel();
                forwardedEarly = !buffered.isEmpty();
                forwardBuffered(context);
            } else {
                timer = gateway.schedule(
                        delayBeforeRefusal(attempt), () -> dispatch(context, ProtocolDetector.Protocol.OTHER));
            }
        });
    }

    /**
     * Waits longer where HTTP requests may be allowed though plain TCP isn't, because clients open connections before
     * they need them.
     */
    private Duration delayBeforeRefusal(ConnectionAttempt attempt) {
        if (!(gateway.evaluator().decide(attempt.as(ConnectionAttempt.Kind.CONTACT)) instanceof Refused)) {
            return destination.isOnWebPort() ? UpstreamDialer.HANDSHAKE_TIMEOUT : MAX_WAIT_FOR_GREETING;
        }
        return WEB_FIRST_BYTES_TIMEOUT;
    }

    private void dispatch(ChannelHandlerContext context, ProtocolDetector.Protocol protocol) {
        ChannelEnd end = requireNonNull(guest);
        if (protocol == ProtocolDetector.Protocol.OTHER) {
            openTunnel();
        } else if (tunnel != null && forwardedEarly) {
            tunnel.refuse(DeniedException.ambiguous("the first line of a request came too slowly to be judged as one"));
        } else {
            if (tunnel != null) {
                tunnel.abandon();
            }
            if (protocol == ProtocolDetector.Protocol.TLS && !destination.tls()) {
                ClientHelloHandler.install(gateway, destination, end);
            } else {
                GuestHttpConnection.serve(gateway, destination, end, protocol == ProtocolDetector.Protocol.HTTP_2);
            }
        }
        forwardBuffered(context);
        if (!context.isRemoved()) {
            context.pipeline().remove(this);
        }
    }

    /** Asks the policy about plain TCP, and opens a tunnel or resets the connection. */
    private void openTunnel() {
        if (tunnel != null) {
            return;
        }
        ChannelEnd end = requireNonNull(guest);
        ConnectionAttempt attempt = destination.attempt(ConnectionAttempt.Kind.TCP);
        Decision decision = gateway.evaluator().decide(attempt);
        if (decision instanceof Allowed allowed) {
            tunnel = TcpTunnel.open(gateway, end, attempt, allowed, destination.tls());
        } else {
            Flow.logDecision(gateway, destination.tls() ? "tls" : "tcp", attempt, decision, null);
            end.abort();
        }
    }

    private void forwardBuffered(ChannelHandlerContext context) {
        List<ByteBuf> parts = List.copyOf(buffered);
        buffered.clear();
        parts.forEach(context::fireChannelRead);
        context.fireChannelReadComplete();
    }

    private void cancelTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }
}
