package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision.Allowed;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.util.concurrent.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Relays a stream in both directions without parsing it. Either side may half-close while the other still sends. */
final class TcpTunnel {
    private static final byte TLS_HANDSHAKE_RECORD = 22;

    private final ChannelEnd guest;
    private final Trampoline relay = new Trampoline(this::step);
    private @Nullable Flow flow;
    private @Nullable ChannelEnd server;
    private boolean guestSentData;
    private boolean carriesTls;
    private boolean guestFinished;
    private boolean serverFinished;

    private TcpTunnel(ChannelEnd guest) {
        this.guest = guest;
    }

    /**
     * Connects to the server of an allowed attempt, and starts to relay.
     *
     * @param tls whether the gateway has terminated the guest's TLS, and so must use TLS to the server too
     */
    static TcpTunnel open(Gateway gateway, ChannelEnd guest, ConnectionAttempt attempt, Allowed allowed, boolean tls) {
        var tunnel = new TcpTunnel(guest);
        String protocol = tls || attempt.kind() == ConnectionAttempt.Kind.TLS ? "tls" : "tcp";
        Flow flow = Flow.open(gateway, protocol, attempt, allowed, tunnel::abort);
        tunnel.flow = flow;
        tunnel.carriesTls = attempt.kind() == ConnectionAttempt.Kind.TLS;
        // The guest is waiting while the gateway connects, although no traffic shows it.
        flow.setReplyPresumed(true);
        guest.setListener(tunnel.relay);
        Future<UpstreamDialer.Connection> connecting = UpstreamDialer.dial(gateway, flow, tls ? List.of() : null);
        connecting.addListener(_ -> {
            if (connecting.isSuccess()) {
                tunnel.attachServer(connecting.getNow().end());
            } else if (!flow.isEnded()) {
                flow.fail(connecting.cause());
                tunnel.abort();
            }
        });
        return tunnel;
    }

    /** Relays between two ends that an HTTP upgrade has switched to WebSocket. */
    static void afterUpgrade(ChannelEnd guest, ChannelEnd server, Flow flow) {
        var tunnel = new TcpTunnel(guest);
        tunnel.flow = flow;
        flow.setCloseAction(tunnel::abort);
        guest.setListener(tunnel.relay);
        tunnel.attachServer(server);
    }

    boolean hasServerSentData() {
        return flow != null && flow.hasReceived();
    }

    /** Closes the server's side without a log entry, and leaves the guest's end open for another handler. */
    void abandon() {
        requireNonNull(flow).endWithoutLogging();
        guest.clearListener();
        if (server != null) {
            server.abort();
        }
    }

    void refuse(DeniedException denied) {
        requireNonNull(flow).fail(denied);
        abort();
    }

    private void attachServer(ChannelEnd end) {
        server = end;
        requireNonNull(flow).setReplyPresumed(false);
        end.setListener(relay);
        relay.run();
    }

    private void step() {
        if (flow == null || flow.isEnded()) {
            return;
        }
        if (server != null) {
            long sent = copy(guest, server);
            long received = copy(server, guest);
            flow.addSent(sent);
            flow.addReceived(received);
            if (sent + received > 0) {
                // In TLS, incoming data doesn't prove that the reply has come: session tickets and HTTP/2 control
                // frames look the same.
                flow.setReplyPresumed(sent > 0 || carriesTls);
            }
        }
        if (isBroken(guest, server) || (server != null && isBroken(server, guest))) {
            flow.end("the connection was reset");
            abort();
            return;
        }
        if (server == null) {
            return;
        }
        guestFinished = guestFinished || propagateEndOfStream(guest, server);
        serverFinished = serverFinished || propagateEndOfStream(server, guest);
        if (guestFinished && serverFinished) {
            flow.end(null);
            guest.close();
            server.close();
        }
    }

    private long copy(ChannelEnd from, ChannelEnd to) {
        long bytes = 0;
        Object message;
        while (to.isWritable() && (message = from.poll()) != null) {
            ByteBuf content = message instanceof ByteBufHolder frame ? frame.content() : (ByteBuf) message;
            if (from == guest && !guestSentData && content.isReadable()) {
                // Under a passthrough rule for an address, the tunnel opens before anything shows the protocol.
                guestSentData = true;
                carriesTls |= content.getByte(content.readerIndex()) == TLS_HANDSHAKE_RECORD;
            }
            bytes += content.readableBytes();
            to.write(message);
        }
        to.flush();
        return bytes;
    }

    /** Whether this end has failed and has no more data that could still be delivered to the other. */
    private static boolean isBroken(ChannelEnd end, @Nullable ChannelEnd other) {
        return end.hasFailed() && (other == null || end.isDrained() || other.isOutputClosed());
    }

    /** Half-closes {@code to} once {@code from} is drained. Returns whether this direction is finished. */
    private static boolean propagateEndOfStream(ChannelEnd from, ChannelEnd to) {
        if (to.isOutputClosed()) {
            return true;
        }
        if (from.isDrained()) {
            to.shutdownOutput(!from.lacksCloseNotify());
        }
        return from.isDrained();
    }

    private void abort() {
        guest.abort();
        if (server != null) {
            server.abort();
        }
    }
}
