package dev.firepit.egress.gateway;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.secret.Credential;
import dev.firepit.egress.secret.SecretEncodings;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.DefaultLastHttpContent;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpClientCodec;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.handler.codec.http.websocketx.WebSocket13FrameEncoder;
import io.netty.handler.codec.http2.DefaultHttp2ResetFrame;
import io.netty.handler.codec.http2.Http2Error;
import io.netty.util.ReferenceCountUtil;
import io.netty.util.concurrent.Future;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One allowed request and its reply, streamed both ways at once. */
final class ProxiedRequest {
    private static final Duration HALF_CLOSED_PATIENCE = Duration.ofSeconds(30);

    private final GuestHttpConnection connection;
    private final HttpRequestLoop conversation;
    private final ChannelEnd guest;
    private final HttpRequest request;
    private final Flow flow;
    private final boolean webSocket;
    private final boolean takesNoChunks;
    private UpstreamConnections.@Nullable Lease lease;
    private @Nullable MaskedReply masked;
    private boolean heard;
    private boolean interim;
    private boolean replying;
    private boolean endsByClosing;
    private boolean passesClosingOn;
    private boolean reusable;
    private boolean switched;
    private boolean halfClosed;

    ProxiedRequest(
            GuestHttpConnection connection,
            HttpRequestLoop conversation,
            ChannelEnd guest,
            HttpRequest request,
            ConnectionAttempt attempt,
            Allowed allowed,
            boolean takesNoChunks) {
        this.connection = connection;
        this.conversation = conversation;
        this.guest = guest;
        this.request = request;
        this.takesNoChunks = takesNoChunks;
        webSocket = !connection.isHttp2() && RequestNormalizer.isWebSocket(request);
        flow = Flow.open(connection.gateway(), connection.place().httpProtocol(), attempt, allowed, this::abort);
        connection.gateway().pendingReplies().expect(flow);
    }

    boolean isOver() {
        return switched || flow.isOver();
    }

    void start() {
        Future<UpstreamConnections.Lease> taken = connection.upstreams().take(flow);
        taken.addListener(_ -> {
            if (taken.isSuccess() && !flow.isOver()) {
                sendHead(taken.getNow());
            } else {
                ReferenceCountUtil.release(request);
                if (taken.isSuccess()) {
                    taken.getNow().end().abort();
                } else if (!flow.isOver()) {
                    fail(taken.cause());
                }
            }
            conversation.pump().run();
        });
    }

    /** The secrets are read only now, so that one which was revoked during the dialling isn't sent. */
    private void sendHead(UpstreamConnections.Lease taken) {
        lease = taken;
        taken.end().listen(conversation.pump());
        RequestNormalizer.dropHopHeaders(request, webSocket);
        ConnectionAttempt attempt = flow.attempt();
        List<Credential> secrets = connection.gateway().judge().credentialsAt(attempt.host());
        var hidden = new ArrayList<String>();
        secrets.forEach(secret -> hidden.addAll(secret.spellings()));
        if (connection.place().tls() && taken.host().equals(attempt.host())) {
            flow.carry(CredentialInjector.apply(secrets, attempt, request));
        }
        if (taken.link().atProxy()) {
            request.setUri("http://%s:%d%s".formatted(attempt.host(), attempt.port(), request.uri()));
            // A proxy's error page may quote the request.
            connection
                    .gateway()
                    .shared()
                    .proxy()
                    .authorize(request.headers())
                    .ifPresent(login -> hidden.addAll(SecretEncodings.of(login)));
        }
        masked = hidden.isEmpty() ? null : new MaskedReply(hidden, request);
        if (request instanceof LastHttpContent && request.method().name().startsWith("P")) {
            // HTTP/2 needs no length for an empty POST, PUT or PATCH, and many HTTP/1 servers do.
            HttpUtil.setContentLength(request, 0);
        }
        taken.end().write(request);
    }

    void step() {
        if (guest.isDeaf() || (guest.hasEnded() && !mayStillBeListening())) {
            giveUp();
        } else if (guest.hasEnded() && !halfClosed) {
            halfClosed = true;
            var _ = connection.gateway().after(HALF_CLOSED_PATIENCE, this::giveUp);
        }
        if (flow.isOver()) {
            return;
        }
        if (lease == null) {
            guest.watch();
            return;
        }
        try {
            sendBody(lease.end());
            receive(lease);
        } catch (IOException | DeniedException e) {
            fail(e);
        }
        if (guest.isDrained() && !conversation.isRequestComplete()) {
            giveUp();
        }
    }

    /** Tools such as netcat finish sending before they read, which looks just like leaving. */
    private boolean mayStillBeListening() {
        return !connection.place().tls()
                && !connection.isHttp2()
                && (conversation.isRequestComplete() || guest.hasMessages());
    }

    private void giveUp() {
        if (!isOver()) {
            flow.end("the client went away");
            abort();
        }
    }

    private void sendBody(ChannelEnd server) throws DeniedException {
        HttpContent content;
        while (server.isWritable() && (content = conversation.nextContent()) != null) {
            if (content.decoderResult().isFailure()) {
                content.release();
                throw DeniedException.ambiguous("the request's chunks are malformed");
            }
            flow.addSent(content.content().readableBytes());
            // Without its trailers, which a server might take for headers that were judged.
            server.write(content instanceof LastHttpContent ? new DefaultLastHttpContent(content.content()) : content);
        }
        server.flush();
    }

    private void receive(UpstreamConnections.Lease from) throws IOException {
        ChannelEnd server = from.end();
        Object message;
        while (!isOver() && guest.isWritable() && (message = server.poll()) != null) {
            heard = true;
            if (!(message instanceof HttpObject part) || part.decoderResult().isFailure()) {
                ReferenceCountUtil.release(message);
                throw new IOException("the server's reply is malformed or cut short");
            } else if (part instanceof HttpResponse head) {
                receiveHead(from, head);
            } else if (interim) {
                interim = false;
                ReferenceCountUtil.release(part);
            } else {
                receiveBody(from, (HttpContent) part);
            }
        }
        if (!isOver() && server.isDrained()) {
            if (!heard && from.reused() && !connection.isHttp2()) {
                // As the server did: clients know to try again when a kept connection closes.
                flow.end("the server had closed the connection");
                abort();
                return;
            }
            if (!heard
                    && (from.wasTurnedAway()
                            || (from.reused() && request.method().equals(HttpMethod.GET)))) {
                flow.end("the server was closing the connection");
                guest.write(new DefaultHttp2ResetFrame(Http2Error.REFUSED_STREAM));
                guest.flush();
                abort();
                return;
            }
            throw new IOException("the server closed the connection before its reply was complete");
        }
    }

    private void receiveHead(UpstreamConnections.Lease from, HttpResponse head) throws IOException {
        int status = head.status().code();
        boolean switching = status == HttpResponseStatus.SWITCHING_PROTOCOLS.code();
        if (!RequestNormalizer.hasPlainFraming(head)
                || (switching && !(webSocket && RequestNormalizer.isWebSocket(head)))) {
            ReferenceCountUtil.release(head);
            throw new IOException("the server's reply has a coding or an upgrade that wasn't asked for");
        }
        boolean bodiless = status < 200
                || status == 204
                || status == 304
                || request.method().equals(HttpMethod.HEAD);
        boolean framed = bodiless || HttpUtil.isContentLengthSet(head) || HttpUtil.isTransferEncodingChunked(head);
        endsByClosing = !framed && from.session() == null;
        reusable = HttpUtil.isKeepAlive(head) && !endsByClosing;
        RequestNormalizer.dropHopHeaders(head, switching);
        if (masked != null) {
            masked.head(head, !bodiless && !(head instanceof LastHttpContent));
        }
        if (status < 200) {
            interim = !(head instanceof LastHttpContent);
            ReferenceCountUtil.release(head);
            if (!takesNoChunks) {
                guest.write(new DefaultFullHttpResponse(
                        head.protocolVersion(),
                        head.status(),
                        Unpooled.EMPTY_BUFFER,
                        head.headers(),
                        EmptyHttpHeaders.INSTANCE));
            }
            if (switching) {
                switchProtocols(from.end());
            }
            return;
        }
        boolean unsized = !bodiless && !HttpUtil.isContentLengthSet(head);
        // Clients differ on whether such a reply needs close_notify, and chunks would take the choice from them.
        passesClosingOn = endsByClosing && connection.place().tls() && !connection.isHttp2();
        boolean closesGuest = unsized && (takesNoChunks || passesClosingOn);
        if (unsized && !connection.isHttp2()) {
            HttpUtil.setTransferEncodingChunked(head, !closesGuest);
        }
        replying = true;
        flow.answer(status);
        conversation.sendHead(head, closesGuest);
        if (head instanceof LastHttpContent) {
            finish(from);
        }
    }

    private void receiveBody(UpstreamConnections.Lease from, HttpContent part) throws IOException {
        HttpContent content = masked == null ? part : masked.body(part, from.end()::pushBack);
        flow.addReceived(content.content().readableBytes());
        boolean closed = content instanceof LastHttpContent && endsByClosing;
        boolean lacksCloseNotify = closed && from.end().lacksCloseNotify();
        if (closed && from.end().hasFailed()) {
            content.release();
            throw new IOException("the server reset the connection");
        }
        if (lacksCloseNotify && !passesClosingOn) {
            content.release();
            throw new IOException("the reply has no length and its TLS ended without close_notify, which HTTP/2 can't"
                    + " pass on; if this server always ends so, have the client use HTTP/1.1");
        }
        guest.write(content);
        if (content instanceof LastHttpContent) {
            finish(from);
        }
        if (lacksCloseNotify) {
            guest.finishOutput(false);
        }
    }

    private void finish(UpstreamConnections.Lease from) {
        flow.end(null);
        if (reusable && conversation.isRequestComplete()) {
            connection.upstreams().giveBack(from);
        } else {
            from.end().abort();
        }
    }

    private void switchProtocols(ChannelEnd server) throws IOException {
        if (!conversation.isRequestComplete()) {
            throw new IOException("the server switched protocols before the request was complete");
        }
        // The end of the reply that has just been passed on.
        ReferenceCountUtil.release(server.poll());
        flow.answer(HttpResponseStatus.SWITCHING_PROTOCOLS.code());
        conversation.leave();
        switched = true;
        guest.stopListening();
        server.stopListening();
        guest.flush();
        guest.channel().pipeline().remove(HttpRequestLoop.Encoder.class);
        guest.channel().pipeline().remove(HttpRequestDecoder.class);
        server.channel().pipeline().remove(HttpClientCodec.class);
        if (masked == null) {
            TcpTunnel.between(guest, server, flow);
        } else {
            TcpTunnel.between(guest.behind(new WebSocket13FrameEncoder(false)), masked.frames(server), flow);
        }
    }

    private void fail(Throwable cause) {
        flow.fail(cause);
        if (replying) {
            // A client that has seen nothing of a reply may send its request again.
            guest.flush();
            abort();
            return;
        }
        if (lease != null) {
            lease.end().abort();
        }
        if (cause instanceof DeniedException refusal) {
            conversation.refuse(refusal.verdict());
        } else {
            conversation.answer(
                    HttpResponseStatus.BAD_GATEWAY,
                    "server_failed",
                    "Firepit allowed this request, but %s.".formatted(cause.getMessage()));
        }
    }

    private void abort() {
        conversation.leave();
        guest.abort();
        if (lease != null) {
            lease.end().abort();
        }
        if (masked != null) {
            masked.close();
        }
    }
}
