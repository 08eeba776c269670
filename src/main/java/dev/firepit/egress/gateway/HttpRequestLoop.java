package dev.firepit.egress.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.rule.ConnectionAttempt;
import dev.firepit.egress.policy.Decision;
import dev.firepit.egress.policy.Decision.Allowed;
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
import org.jspecify.annotations.Nullable;

/** The requests of an HTTP/1 connection, one after another, or the one of an HTTP/2 stream. */
final class HttpRequestLoop {
    /** Netty's server codec pairs replies with requests by count, which an interim reply upsets. */
    static final class Encoder extends HttpResponseEncoder {
        private boolean answeringHead;

        @Override
        protected boolean isContentAlwaysEmpty(HttpResponse response) {
            return answeringHead || super.isContentAlwaysEmpty(response);
        }
    }

    private final GuestHttpConnection connection;
    private final ChannelEnd guest;
    private final @Nullable Encoder encoder;
    private final boolean admitted;
    private final Trampoline pump = new Trampoline(this::step);
    private @Nullable ProxiedRequest exchange;
    private boolean inRequest;
    private boolean keepAlive = true;
    private boolean awaitsContinue;
    private boolean answeringHead;
    private boolean over;

    HttpRequestLoop(GuestHttpConnection connection, ChannelEnd guest, @Nullable Encoder encoder, boolean admitted) {
        this.connection = connection;
        this.guest = guest;
        this.encoder = encoder;
        this.admitted = admitted;
    }

    void start() {
        guest.listen(pump);
        // A stream can't be read before it is registered.
        connection.gateway().loop().execute(pump);
    }

    Trampoline pump() {
        return pump;
    }

    /** The next part of the request's body, if one has come. */
    @Nullable
    HttpContent nextContent() {
        if (!inRequest) {
            guest.watch();
            return null;
        }
        var content = (HttpContent) guest.poll();
        if (content != null) {
            awaitsContinue = false;
            inRequest = !(content instanceof LastHttpContent);
            keepAlive &= content.decoderResult().isSuccess();
        }
        return content;
    }

    boolean isRequestComplete() {
        return !inRequest;
    }

    /** Sends a final reply's head, which says whether the connection goes on. */
    void sendHead(HttpResponse response, boolean endsByClosing) {
        keepAlive &= !endsByClosing && !(inRequest && awaitsContinue);
        if (!keepAlive && encoder != null) {
            response.headers().set("Connection", "close");
        }
        guest.write(response);
    }

    /** Answers in the server's place. */
    void answer(HttpResponseStatus status, String code, String text) {
        ByteBuf body = Unpooled.copiedBuffer(text + "\n", UTF_8);
        var response = new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, status, body);
        response.headers()
                .set("Content-Type", "text/plain; charset=utf-8")
                .set("Content-Length", body.readableBytes())
                .set("Firepit-Error", code);
        if (answeringHead) {
            body.clear();
        }
        sendHead(response, false);
    }

    void refuse(Refused refused) {
        String remedy = refused.wouldAllow() == null
                ? ""
                : "\nThe sandbox's owner can allow it with the rule '%s'.".formatted(refused.wouldAllow());
        answer(
                refused.reason() == Reason.OVER_LIMIT
                        ? HttpResponseStatus.TOO_MANY_REQUESTS
                        : HttpResponseStatus.FORBIDDEN,
                refused.reason().wireName(),
                "Firepit refused this request: %s.%s".formatted(refused.explanation(), remedy));
    }

    /** Hands the connection over to another protocol, or breaks it off. */
    void leave() {
        over = true;
    }

    private void step() {
        while (!over) {
            if (exchange != null) {
                exchange.step();
                if (!exchange.isOver()) {
                    break;
                }
                exchange = null;
            } else if (!between()) {
                break;
            }
        }
        guest.flush();
    }

    /** Skips what is left of an answered request, then takes the next. False if there is nothing to do for now. */
    private boolean between() {
        // Closing on unread bytes would reset the connection, and could take the reply with it.
        if (inRequest && !awaitsContinue) {
            HttpContent rest = nextContent();
            ReferenceCountUtil.release(rest);
            if (rest != null) {
                return true;
            }
        } else if (!keepAlive) {
            over = true;
        } else if (guest.isWritable() && guest.poll() instanceof HttpRequest request) {
            begin(request);
            return true;
        }
        if (over || guest.isDrained() || guest.isDeaf()) {
            over = true;
            guest.close();
        }
        return false;
    }

    private void begin(HttpRequest request) {
        inRequest = !(request instanceof LastHttpContent);
        awaitsContinue = HttpUtil.is100ContinueExpected(request);
        boolean old = request.protocolVersion().equals(HttpVersion.HTTP_1_0);
        keepAlive = encoder != null && !old && HttpUtil.isKeepAlive(request);
        answeringHead = request.method().equals(HttpMethod.HEAD);
        if (encoder != null) {
            encoder.answeringHead = answeringHead;
        }
        Gateway gateway = connection.gateway();
        ConnectionAttempt attempt;
        Decision verdict;
        try {
            attempt = RequestNormalizer.clean(request, connection.place());
            verdict = admitted ? gateway.judge().decide(attempt) : gateway.tooManyFlows();
        } catch (DeniedException refusal) {
            attempt = RequestNormalizer.unjudged(request, connection.place());
            verdict = refusal.verdict();
            // Where this request ends, and the next begins, is in doubt.
            keepAlive = false;
            inRequest = false;
        }
        switch (verdict) {
            case Allowed allowed -> {
                connection.noteAllowed(attempt);
                exchange = new ProxiedRequest(connection, this, guest, request, attempt, allowed, old);
                exchange.start();
            }
            case Refused refused -> {
                Flow.note(gateway, connection.place().httpProtocol(), attempt, refused, null);
                ReferenceCountUtil.release(request);
                refuse(refused);
            }
        }
    }
}
