package dev.firepit.http.core;

import static io.vertx.core.http.HttpHeaders.EXPECT;

import dev.firepit.tenant.quotas.RateLimiter.Allowance;
import io.vertx.core.http.HttpServerRequest;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads a request's body from blocking code, as a stream or into memory, where it counts against the tenant's limit.
 */
public final class RequestBodyReader {
    private static final Duration DISCARD_DEADLINE = Duration.ofSeconds(10);

    private final HttpExchange exchange;
    private final HttpServerRequest request;
    private volatile @Nullable Allowance allowance;
    private volatile boolean retains;
    private volatile boolean consumed;
    private volatile byte @Nullable [] retained;

    RequestBodyReader(HttpExchange exchange) {
        this.exchange = exchange;
        request = exchange.request();
    }

    void countAgainst(Allowance taken) {
        allowance = taken;
    }

    /** The body as a stream. If the body is cut off, the stream throws and never reports a normal end. */
    public InputStream stream() {
        consumed = true;
        var upload = RequestBodyStream.of(request, exchange::isOver, exchange.eventLoop());
        exchange.whenOver(upload::cutOff);
        exchange.eventLoop().runOnContext(_ -> {
            if (!exchange.isOver() && "100-continue".equalsIgnoreCase(request.getHeader(EXPECT))) {
                exchange.response().writeContinue();
            }
        });
        return upload;
    }

    /** Wraps a stream of this body whose bytes will be kept in memory, so that they count against the tenant. */
    public CountedBody counting(InputStream body) {
        var counted = new CountedBody(body, allowance);
        exchange.whenReleased(counted::end);
        return counted;
    }

    /** Reads up to {@code maxBytes} into memory. If the body is longer, the result has one byte more than that. */
    public byte[] readWhole(InputStream body, int maxBytes) throws IOException {
        consumed = true;
        byte[] whole = counting(body).readNBytes(maxBytes + 1);
        // An HTTP/2 request that was reset before it was read looks as if it had no body.
        if (whole.length == 0 && exchange.isOver()) {
            throw new EOFException("the client has gone");
        }
        if (retains && whole.length <= maxBytes) {
            retained = whole;
        }
        return whole;
    }

    /** Keeps what {@link #readWhole} reads, because in a fleet it may still have to be forwarded to another host. */
    public void retain() {
        retains = true;
    }

    public Optional<byte[]> retained() {
        return Optional.ofNullable(retained);
    }

    /** Whether the whole body can still be sent to another host. */
    boolean isReplayable() {
        return !consumed || retained != null;
    }

    /** Many clients read no response until they have sent their whole body, so a paused request would stall them. */
    void discardUnread() {
        if (request.isEnded() || !exchange.response().ended() || exchange.becameSocket()) {
            return;
        }
        var vertx = exchange.eventLoop().owner();
        long timer = vertx.setTimer(DISCARD_DEADLINE.toMillis(), _ -> {
            if (!request.isEnded()) {
                request.connection().close();
            }
        });
        request.handler(_ -> {}).endHandler(_ -> vertx.cancelTimer(timer)).resume();
    }
}
