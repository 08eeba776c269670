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

/**
 * Forwards one allowed HTTP request to its server and the response to the guest, streaming both at once. It injects
 * credentials into the request, and masks them in the response.
 */
final class ProxiedRequest {
    private static final Duration HALF_CLOSED_TIMEOUT = Duration.ofSeconds(30);

    private final GuestHttpConnection connection;
    private final HttpRequestLoop requestLoop;
    private final ChannelEnd guest;
    private final HttpRequest request;
    private final Flow flow;
    private final boolean webSocket;
    private final boolean guestIsHttp10;
    /** Null unless the request goes to the host that it names, over verified TLS. */
    private final @Nullable RequestCredentials credentials;

    private boolean preparing = true;
    private UpstreamConnections.@Nullable LeasedConnection lease;
    private @Nullable MaskedReply maskedReply;
    /** An S3 object must arrive as it was stored, even if it is compressed, and it can't echo the request. */
    private boolean masksOnlyErrors;

    private boolean serverResponded;
    private boolean inInterimResponse;
    private boolean responseStarted;
    /** Whether the response has no length or chunks, so that the server marks its end by closing the connection. */
    private boolean endsByClosing;
    /** Whether the guest's TLS is to end just as the server's does, with or without close_notify. */
    private boolean mirrorsServerClose;

    private boolean reusable;
    private boolean switchedProtocols;
    private boolean guestHalfClosed;

    ProxiedRequest(
            GuestHttpConnection connection,
            HttpRequestLoop requestLoop,
            ChannelEnd guest,
            HttpRequest request,
            ConnectionAttempt attempt,
            Allowed allowed,
            boolean guestIsHttp10) {
        this.connection = connection;
        this.requestLoop = requestLoop;
        this.guest = guest;
        this.request = request;
        this.guestIsHttp10 = guestIsHttp10;
        webSocket = !connection.isHttp2() && RequestNormalizer.isWebSocket(request);
        flow = Flow.open(connection.gateway(), connection.destination().httpScheme(), attempt, allowed, this::abort);
        connection.gateway().pendingReplies().expect(flow);
        credentials = connection.destination().tls() && allowed.host().equals(attempt.host())
                ? new RequestCredentials(connection.gateway(), requestLoop, guest, request, flow)
                : null;
    }

    boolean isFinished() {
        return switchedProtocols || flow.isEnded();
    }

    /** Connects if the request's credentials are ready. Otherwise {@link #step} tries again. */
    void start() {
        try {
            if (credentials == null || credentials.prepare()) {
                preparing = false;
                connect();
            }
        } catch (LocalReply | DeniedException e) {
            fail(e);
        }
    }

    /** Gets a connection to the server, and then sends the request's head. */
    private void connect() {
        Future<UpstreamConnections.LeasedConnection> acquired =
                connection.upstreams().acquire(flow);
        acquired.addListener(_ -> {
            if (acquired.isSuccess() && !flow.isEnded()) {
                sendRequestHead(acquired.getNow());
            } else {
                ReferenceCountUtil.release(request);
                if (acquired.isSuccess()) {
                    acquired.getNow().end().abort();
                } else if (!flow.isEnded()) {
                    fail(acquired.cause());
                }
            }
            requestLoop.relay().run();
        });
    }

    /** Credentials are read only at this point, so that one that was revoked while connecting isn't sent. */
    private void sendRequestHead(UpstreamConnections.LeasedConnection upstream) {
        lease = upstream;
        upstream.end().setListener(requestLoop.relay());
        RequestNormalizer.removeHopByHopHeaders(request, webSocket);
        ConnectionAttempt attempt = flow.attempt();
        List<Credential> current = connection.gateway().evaluator().credentialsFor(attempt.host());
        var textsToMask = new ArrayList<String>();
        current.forEach(credential -> textsToMask.addAll(credential.encodings()));
        if (upstream.connection().endsAtProxy()) {
            request.setUri("http://%s:%d%s".formatted(attempt.host(), attempt.port(), request.uri()));
            // A proxy's error page may quote the request.
            connection
                    .gateway()
                    .shared()
                    .proxy()
                    .addAuthorization(request.headers())
                    .ifPresent(login -> textsToMask.addAll(SecretEncodings.of(login)));
        }
        maskedReply = textsToMask.isEmpty() ? null : new MaskedReply(textsToMask, request);
        if (request instanceof LastHttpContent && request.method().name().startsWith("P")) {
            // HTTP/2 needs no length for an empty POST, PUT or PATCH, and many HTTP/1 servers do.
            HttpUtil.setContentLength(request, 0);
        }
        try {
            masksOnlyErrors = credentials != null && credentials.addTo(current);
        } catch (LocalReply reply) {
            ReferenceCountUtil.release(request);
            fail(reply);
            return;
        }
        upstream.end().write(request);
        LastHttpContent body = credentials == null ? null : credentials.takeBody();
        if (body != null) {
            flow.addSent(body.content().readableBytes());
            upstream.end().write(body);
        }
    }

    /** Moves as much of the request and the response as both sides can take without blocking. */
    void step() {
        if (guest.isOutputClosed() || (guest.hasInputEnded() && !guestMayStillRead())) {
            endAsGuestLeft();
        } else if (guest.hasInputEnded() && !guestHalfClosed) {
            guestHalfClosed = true;
            var _ = connection.gateway().schedule(HALF_CLOSED_TIMEOUT, this::endAsGuestLeft);
        }
        if (preparing && !flow.isEnded()) {
            start();
        }
        if (flow.isEnded()) {
            return;
        }
        if (lease == null) {
            guest.requestRead();
            return;
        }
        try {
            sendRequestBody(lease.end());
            receiveResponse(lease);
        } catch (IOException | DeniedException e) {
            fail(e);
        }
        if (guest.isDrained() && !requestLoop.isRequestComplete()) {
            endAsGuestLeft();
        }
    }

    /** Tools such as netcat half-close before they read the response, which looks the same as a disconnect. */
    private boolean guestMayStillRead() {
        return !connection.destination().tls()
                && !connection.isHttp2()
                && (requestLoop.isRequestComplete() || guest.hasMessages());
    }

    private void endAsGuestLeft() {
        if (!isFinished()) {
            flow.end("the client went away");
            abort();
        }
    }

    private void sendRequestBody(ChannelEnd server) throws DeniedException {
        HttpContent content;
        while (server.isWritable() && (content = requestLoop.nextContent()) != null) {
            if (content.decoderResult().isFailure()) {
                content.release();
                throw DeniedException.ambiguous("the request's chunks are malformed");
            }
            flow.addSent(content.content().readableBytes());
            // Drop the trailers, which the policy hasn't seen and a server might treat as headers.
            server.write(content instanceof LastHttpContent ? new DefaultLastHttpContent(content.content()) : content);
        }
        server.flush();
    }

    private void receiveResponse(UpstreamConnections.LeasedConnection upstream) throws IOException {
        ChannelEnd server = upstream.end();
        Object message;
        while (!isFinished() && guest.isWritable() && (message = server.poll()) != null) {
            serverResponded = true;
            if (!(message instanceof HttpObject part) || part.decoderResult().isFailure()) {
                ReferenceCountUtil.release(message);
                throw new IOException("the server's reply is malformed or cut short");
            } else if (part instanceof HttpResponse head) {
                receiveResponseHead(upstream, head);
            } else if (inInterimResponse) {
                inInterimResponse = false;
                ReferenceCountUtil.release(part);
            } else {
                receiveResponseBody(upstream, (HttpContent) part);
            }
        }
        if (!isFinished() && server.isDrained()) {
            if (!serverResponded && upstream.reused() && !connection.isHttp2()) {
                // Close the guest's connection too. Clients know to retry when a keep-alive connection closes.
                flow.end("the server had closed the connection");
                abort();
                return;
            }
            if (!serverResponded
                    && (upstream.wasNotProcessed()
                            || (upstream.reused() && request.method().equals(HttpMethod.GET)))) {
                flow.end("the server was closing the connection");
                // REFUSED_STREAM tells an HTTP/2 client that it is safe to retry.
                guest.write(new DefaultHttp2ResetFrame(Http2Error.REFUSED_STREAM));
                guest.flush();
                abort();
                return;
            }
            throw new IOException("the server closed the connection before its reply was complete");
        }
    }

    private void receiveResponseHead(UpstreamConnections.LeasedConnection upstream, HttpResponse head)
            throws IOException {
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
        endsByClosing = !framed && upstream.session() == null;
        reusable = HttpUtil.isKeepAlive(head) && !endsByClosing;
        RequestNormalizer.removeHopByHopHeaders(head, switching);
        if (credentials != null && status == HttpResponseStatus.UNAUTHORIZED.code()) {
            credentials.reportRejection();
        }
        if (masksOnlyErrors && status / 100 == 2) {
            maskedReply = null;
        }
        if (maskedReply != null) {
            maskedReply.maskHead(head, !bodiless && !(head instanceof LastHttpContent));
        }
        if (status < 200) {
            inInterimResponse = !(head instanceof LastHttpContent);
            ReferenceCountUtil.release(head);
            if (!guestIsHttp10) {
                guest.write(new DefaultFullHttpResponse(
                        head.protocolVersion(),
                        head.status(),
                        Unpooled.EMPTY_BUFFER,
                        head.headers(),
                        EmptyHttpHeaders.INSTANCE));
            }
            if (switching) {
                switchProtocols(upstream.end());
            }
            return;
        }
        boolean lengthUnknown = !bodiless && !HttpUtil.isContentLengthSet(head);
        // Clients differ on whether a response that ends by closing needs close_notify. Converting it to chunks would
        // take that choice from them.
        mirrorsServerClose = endsByClosing && connection.destination().tls() && !connection.isHttp2();
        boolean closesGuest = lengthUnknown && (guestIsHttp10 || mirrorsServerClose);
        if (lengthUnknown && !connection.isHttp2()) {
            HttpUtil.setTransferEncodingChunked(head, !closesGuest);
        }
        responseStarted = true;
        flow.setStatus(status);
        requestLoop.sendResponseHead(head, closesGuest);
        if (head instanceof LastHttpContent) {
            finish(upstream);
        }
    }

    private void receiveResponseBody(UpstreamConnections.LeasedConnection upstream, HttpContent part)
            throws IOException {
        HttpContent content = maskedReply == null ? part : maskedReply.maskBody(part, upstream.end()::pushBack);
        flow.addReceived(content.content().readableBytes());
        boolean closed = content instanceof LastHttpContent && endsByClosing;
        boolean lacksCloseNotify = closed && upstream.end().lacksCloseNotify();
        if (closed && upstream.end().hasFailed()) {
            content.release();
            throw new IOException("the server reset the connection");
        }
        if (lacksCloseNotify && !mirrorsServerClose) {
            content.release();
            throw new IOException("the reply has no length and its TLS ended without close_notify, which HTTP/2 can't"
                    + " pass on; if this server always ends so, have the client use HTTP/1.1");
        }
        guest.write(content);
        if (content instanceof LastHttpContent) {
            finish(upstream);
        }
        if (lacksCloseNotify) {
            guest.shutdownOutput(false);
        }
    }

    private void finish(UpstreamConnections.LeasedConnection upstream) {
        flow.end(null);
        if (reusable && requestLoop.isRequestComplete()) {
            connection.upstreams().release(upstream);
        } else {
            upstream.end().abort();
        }
    }

    private void switchProtocols(ChannelEnd server) throws IOException {
        if (!requestLoop.isRequestComplete()) {
            throw new IOException("the server switched protocols before the request was complete");
        }
        // Discard the empty last part of the 101 response.
        ReferenceCountUtil.release(server.poll());
        flow.setStatus(HttpResponseStatus.SWITCHING_PROTOCOLS.code());
        requestLoop.stop();
        switchedProtocols = true;
        guest.clearListener();
        server.clearListener();
        guest.flush();
        guest.channel().pipeline().remove(HttpRequestLoop.Encoder.class);
        guest.channel().pipeline().remove(HttpRequestDecoder.class);
        server.channel().pipeline().remove(HttpClientCodec.class);
        if (maskedReply == null) {
            TcpTunnel.afterUpgrade(guest, server, flow);
        } else {
            TcpTunnel.afterUpgrade(
                    guest.withHandlers(new WebSocket13FrameEncoder(false)), maskedReply.maskFrames(server), flow);
        }
    }

    private void fail(Throwable cause) {
        if (cause instanceof LocalReply reply) {
            flow.setStatus(reply.status());
        }
        flow.fail(cause);
        releaseIfUnsent();
        if (responseStarted) {
            // Flush first, because a client that has seen none of the response may send its request again.
            guest.flush();
            abort();
            return;
        }
        if (lease != null) {
            lease.end().abort();
        }
        if (cause instanceof DeniedException denied) {
            requestLoop.sendRefusal(denied.refusal());
        } else if (cause instanceof LocalReply reply) {
            requestLoop.sendResponseHead(reply.responseTo(request), false);
        } else {
            requestLoop.sendError(
                    HttpResponseStatus.BAD_GATEWAY,
                    "server_failed",
                    "Firepit allowed this request, but %s.".formatted(cause.getMessage()));
        }
    }

    private void releaseIfUnsent() {
        if (credentials != null) {
            credentials.abandon();
        }
        if (preparing) {
            preparing = false;
            ReferenceCountUtil.release(request);
        }
    }

    private void abort() {
        releaseIfUnsent();
        requestLoop.stop();
        guest.abort();
        if (lease != null) {
            lease.end().abort();
        }
        if (maskedReply != null) {
            maskedReply.close();
        }
    }
}
