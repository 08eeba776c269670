package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
import dev.firepit.egress.policy.Decision.NeedsApproval;
import dev.firepit.egress.policy.Decision.Reason;
import dev.firepit.egress.policy.Decision.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpContent;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import io.netty.handler.codec.http.LastHttpContent;
import io.netty.util.ReferenceCountUtil;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads the requests of an HTTP/1 connection one after another, or the single request of an HTTP/2 stream. It
 * normalizes each request and asks the policy about it. It then starts a {@link ProxiedRequest} or sends a refusal,
 * after a wait as a {@link HeldRequest} if the policy asks for approval.
 */
final class HttpRequestLoop {
    /**
     * Used in place of Netty's server codec, which pairs responses with requests by counting, and so loses track after
     * a 1xx response.
     */
    static final class Encoder extends HttpResponseEncoder {
        private boolean isHeadRequest;

        @Override
        protected boolean isContentAlwaysEmpty(HttpResponse response) {
            return isHeadRequest || super.isContentAlwaysEmpty(response);
        }
    }

    private final GuestHttpConnection connection;
    private final ChannelEnd guest;
    /** Null for an HTTP/2 stream. */
    private final @Nullable Encoder encoder;

    private final boolean withinFlowLimit;
    private final Trampoline relay = new Trampoline(this::step);
    private @Nullable HeldRequest held;
    private @Nullable ProxiedRequest current;
    private boolean requestBodyPending;
    private boolean keepAlive = true;
    private boolean awaitsContinue;
    private boolean isHeadRequest;
    private boolean stopped;

    HttpRequestLoop(
            GuestHttpConnection connection, ChannelEnd guest, @Nullable Encoder encoder, boolean withinFlowLimit) {
        this.connection = connection;
        this.guest = guest;
        this.encoder = encoder;
        this.withinFlowLimit = withinFlowLimit;
    }

    void start() {
        guest.setListener(relay);
        // A stream can't be read before it is registered.
        connection.gateway().loop().execute(relay);
    }

    /** The task that moves data in both directions. Run it whenever either side may be ready. */
    Trampoline relay() {
        return relay;
    }

    /** The next part of the request's body, if one has come. */
    @Nullable
    HttpContent nextContent() {
        if (!requestBodyPending) {
            guest.requestRead();
            return null;
        }
        var content = (HttpContent) guest.poll();
        if (content != null) {
            awaitsContinue = false;
            requestBodyPending = !(content instanceof LastHttpContent);
            keepAlive &= content.decoderResult().isSuccess();
        }
        return content;
    }

    boolean isRequestComplete() {
        return !requestBodyPending;
    }

    /** Sends the head of a final (not 1xx) response, with {@code Connection: close} if no request may follow. */
    void sendResponseHead(HttpResponse response, boolean endsByClosing) {
        keepAlive &= !endsByClosing && !(requestBodyPending && awaitsContinue);
        if (!keepAlive && encoder != null) {
            response.headers().set("Connection", "close");
        }
        guest.write(response);
    }

    /** Sends an error response that comes from the gateway, not from the server. */
    void sendError(HttpResponseStatus status, String code, String text) {
        ByteBuf body = Unpooled.copiedBuffer(text + "\n", UTF_8);
        var response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, body);
        response.headers()
                .set("Content-Type", "text/plain; charset=utf-8")
                .set("Content-Length", body.readableBytes())
                .set("Firepit-Error", code);
        if (isHeadRequest) {
            body.clear();
        }
        sendResponseHead(response, false);
    }

    void sendRefusal(Refused refused) {
        String remedy = refused.wouldAllow() == null
                ? ""
                : "\nThe sandbox's owner can allow it with the rule '%s'.".formatted(refused.wouldAllow());
        sendError(
                refused.reason() == Reason.OVER_LIMIT
                        ? HttpResponseStatus.TOO_MANY_REQUESTS
                        : HttpResponseStatus.FORBIDDEN,
                refused.reason().wireName(),
                "Firepit refused this request: %s.%s".formatted(refused.explanation(), remedy));
    }

    /** Stops reading requests, because the connection has switched protocols or is being aborted. */
    void stop() {
        stopped = true;
    }

    /** Makes the next response the last. Call it when it is unclear where a request ends and the next begins. */
    void readNoMore() {
        keepAlive = false;
        requestBodyPending = false;
    }

    private void step() {
        while (!stopped) {
            if (held != null) {
                held.step();
                if (!held.isEnded()) {
                    break;
                }
                held = null;
            } else if (current != null) {
                current.step();
                if (!current.isFinished()) {
                    break;
                }
                current = null;
            } else if (!advanceToNextRequest()) {
                break;
            }
        }
        guest.flush();
    }

    /** Discards the rest of an answered request, and then starts the next. Returns false if it has to wait. */
    private boolean advanceToNextRequest() {
        // Closing a socket with unread bytes resets the connection, which could destroy the response in transit.
        if (requestBodyPending && !awaitsContinue) {
            HttpContent rest = nextContent();
            ReferenceCountUtil.release(rest);
            if (rest != null) {
                return true;
            }
        } else if (!keepAlive) {
            stopped = true;
        } else if (guest.isWritable() && guest.poll() instanceof HttpRequest request) {
            evaluateAndForward(request);
            return true;
        }
        if (stopped || guest.isDrained() || guest.isOutputClosed()) {
            stopped = true;
            guest.close();
        }
        return false;
    }

    private void evaluateAndForward(HttpRequest request) {
        requestBodyPending = !(request instanceof LastHttpContent);
        awaitsContinue = HttpUtil.is100ContinueExpected(request);
        boolean isHttp10 = request.protocolVersion().equals(HttpVersion.HTTP_1_0);
        keepAlive = encoder != null && !isHttp10 && HttpUtil.isKeepAlive(request);
        isHeadRequest = request.method().equals(HttpMethod.HEAD);
        if (encoder != null) {
            encoder.isHeadRequest = isHeadRequest;
        }
        Gateway gateway = connection.gateway();
        ConnectionAttempt attempt;
        Decision decision;
        try {
            attempt = RequestNormalizer.normalize(request, connection.destination());
            decision = withinFlowLimit ? gateway.evaluator().decide(attempt) : gateway.tooManyFlows();
        } catch (DeniedException denied) {
            attempt = RequestNormalizer.attemptForLog(request, connection.destination());
            decision = denied.refusal();
            readNoMore();
        }
        carryOut(decision, request, attempt, isHttp10);
    }

    private void carryOut(Decision decision, HttpRequest request, ConnectionAttempt attempt, boolean isHttp10) {
        Gateway gateway = connection.gateway();
        switch (decision) {
            case NeedsApproval asked -> {
                Consumer<Decision> next = decided -> carryOut(decided, request, attempt, isHttp10);
                gateway.approvalLimit().tryAcquire().ifPresentOrElse(next, () -> hold(request, attempt, asked, next));
            }
            case Allowed allowed -> {
                connection.setLastAllowed(attempt);
                current = new ProxiedRequest(connection, this, guest, request, attempt, allowed, isHttp10);
                current.start();
            }
            case Refused refused -> {
                Flow.logDecision(gateway, connection.destination().httpScheme(), attempt, refused, null);
                ReferenceCountUtil.release(request);
                sendRefusal(refused);
            }
        }
    }

    private void hold(HttpRequest request, ConnectionAttempt attempt, NeedsApproval asked, Consumer<Decision> next) {
        if (awaitsContinue) {
            // The approval shows the start of the body, so the gateway asks for that in the server's place.
            awaitsContinue = false;
            HttpUtil.set100ContinueExpected(request, false);
            guest.write(new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE));
        }
        held = new HeldRequest(connection, this, guest, request, attempt, asked, next);
        held.start();
    }
}
