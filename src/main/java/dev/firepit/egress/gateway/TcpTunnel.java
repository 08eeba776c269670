package dev.firepit.egress.gateway;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision.Allowed;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufHolder;
import io.netty.util.concurrent.Future;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Carries a stream both ways, unread. Each side can finish sending before the other. */
final class TcpTunnel {
    private static final byte TLS_HANDSHAKE_RECORD = 22;

    private final ChannelEnd guest;
    private final Trampoline pump = new Trampoline(this::step);
    private @Nullable Flow flow;
    private @Nullable ChannelEnd server;
    private boolean heardGuest;
    private boolean carriesTls;
    private boolean guestFinished;
    private boolean serverFinished;

    private TcpTunnel(ChannelEnd guest) {
        this.guest = guest;
    }

    /** With {@code tls}, the guest's end is inside TLS, and so must the server's be. */
    static TcpTunnel open(Gateway gateway, ChannelEnd guest, ConnectionAttempt attempt, Allowed allowed, boolean tls) {
        var tunnel = new TcpTunnel(guest);
        String protocol = tls || attempt.kind() == ConnectionAttempt.Kind.TLS ? "tls" : "tcp";
        Flow flow = Flow.open(gateway, protocol, attempt, allowed, tunnel::abort);
        tunnel.flow = flow;
        tunnel.carriesTls = attempt.kind() == ConnectionAttempt.Kind.TLS;
        // Until the server is reached, nothing is carried that would show it.
        flow.presumeWaiting(true);
        guest.listen(tunnel.pump);
        Future<UpstreamDialer.Link> link = UpstreamDialer.start(gateway, flow, tls ? List.of() : null);
        link.addListener(_ -> {
            if (link.isSuccess()) {
                tunnel.join(link.getNow().end());
            } else if (!flow.isOver()) {
                flow.fail(link.cause());
                tunnel.abort();
            }
        });
        return tunnel;
    }

    /** Goes on with two ends that have switched protocols. */
    static void between(ChannelEnd guest, ChannelEnd server, Flow flow) {
        var tunnel = new TcpTunnel(guest);
        tunnel.flow = flow;
        flow.cutBy(tunnel::abort);
        guest.listen(tunnel.pump);
        tunnel.join(server);
    }

    boolean hasHeardServer() {
        return flow != null && flow.hasReceived();
    }

    /** Gives the guest's end back, unused. */
    void abandon() {
        requireNonNull(flow).forget();
        guest.stopListening();
        if (server != null) {
            server.abort();
        }
    }

    void refuse(DeniedException refusal) {
        requireNonNull(flow).fail(refusal);
        abort();
    }

    private void join(ChannelEnd end) {
        server = end;
        requireNonNull(flow).presumeWaiting(false);
        end.listen(pump);
        pump.run();
    }

    private void step() {
        if (flow == null || flow.isOver()) {
            return;
        }
        if (server != null) {
            long sent = carry(guest, server);
            long received = carry(server, guest);
            flow.addSent(sent);
            flow.addReceived(received);
            if (sent + received > 0) {
                // In TLS, session tickets and HTTP/2's own frames follow a request, and look just like its reply.
                flow.presumeWaiting(sent > 0 || carriesTls);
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
        guestFinished = guestFinished || finish(guest, server);
        serverFinished = serverFinished || finish(server, guest);
        if (guestFinished && serverFinished) {
            flow.end(null);
            guest.close();
            server.close();
        }
    }

    private long carry(ChannelEnd from, ChannelEnd to) {
        long bytes = 0;
        Object message;
        while (to.isWritable() && (message = from.poll()) != null) {
            ByteBuf content = message instanceof ByteBufHolder frame ? frame.content() : (ByteBuf) message;
            if (from == guest && !heardGuest && content.isReadable()) {
                // Under a passthrough rule for an address, the tunnel opens before anything shows the protocol.
                heardGuest = true;
                carriesTls |= content.getByte(content.readerIndex()) == TLS_HANDSHAKE_RECORD;
            }
            bytes += content.readableBytes();
            to.write(message);
        }
        to.flush();
        return bytes;
    }

    /** What it sent before it broke is passed on first. */
    private static boolean isBroken(ChannelEnd end, @Nullable ChannelEnd other) {
        return end.hasFailed() && (other == null || end.isDrained() || other.isDeaf());
    }

    private static boolean finish(ChannelEnd from, ChannelEnd to) {
        if (to.isDeaf()) {
            return true;
        }
        if (from.isDrained()) {
            to.finishOutput(!from.lacksCloseNotify());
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
