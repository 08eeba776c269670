package dev.firepit.http.e2b.envd;

import static dev.firepit.base.error.ErrorCode.FILE_EXISTS;
import static dev.firepit.base.error.ErrorCode.INTERNAL;
import static dev.firepit.base.error.ErrorCode.PERMISSION_DENIED;
import static dev.firepit.base.error.ErrorCode.TIMED_OUT;
import static dev.firepit.base.error.ErrorCode.UNAUTHORIZED;
import static dev.firepit.base.error.ErrorCode.UNKNOWN_USER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.core.ConnectionLimiter;
import dev.firepit.http.core.CountedBody;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.vm.agent.GuestFiles;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Base64;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One call of the Connect protocol, in JSON: a single reply, or a stream of framed ones. */
final class ConnectCall {
    private static final String STREAM = "application/connect+json";
    private static final byte END_OF_STREAM = 2;
    private static final int PREFIX = 5;

    private final HttpExchange exchange;
    private final SandboxAccess access;
    private final CountedBody body;
    private final E2bFields request;
    private final long arrived = System.nanoTime();

    private ConnectCall(HttpExchange exchange, SandboxAccess access, CountedBody body, E2bFields request) {
        this.body = body;
        this.exchange = exchange;
        this.access = access;
        this.request = request;
    }

    /** {@code sandboxStopped} is asked when the guest's side of a stream breaks, and may wait to find out. */
    static void serve(
            HttpExchange exchange, SandboxAccess access, Consumer<ConnectCall> method, BooleanSupplier sandboxStopped) {
        try {
            String type = requireNonNullElse(exchange.request().getHeader("Content-Type"), "");
            if (!type.startsWith(STREAM) && !type.startsWith(E2bJson.JSON)) {
                E2bJson.sendError(exchange, 415, "Firepit speaks Connect in JSON only");
                return;
            }
            CountedBody body = exchange.body()
                    .counting(isStream(exchange) ? exchange.body().stream() : InputStream.nullInputStream());
            E2bFields first =
                    isStream(exchange) ? readFrame(body).orElseThrow(ConnectCall::malformed) : E2bFields.of(exchange);
            method.accept(new ConnectCall(exchange, access, body, first));
        } catch (RuntimeException | Error e) {
            FirepitException failure = FailureTranslator.translate(e);
            if (failure.code() != ErrorCode.GUEST_FAULT || !exchange.writer().hasBegun()) {
                refuse(exchange, failure);
            } else if (!exchange.isOver() && sandboxStopped.getAsBoolean()) {
                refuse(exchange, stopped());
            } else {
                // Older clients report any `unavailable` as the sandbox's timeout, which this was not.
                exchange.writer().abort();
            }
        }
    }

    /**
     * Uses the wording of the SDKs' own error. They normally raise that after a health check on a broken connection,
     * but Python's SDK makes no such check when an HTTP/1.1 body is truncated.
     */
    private static FirepitException stopped() {
        return new FirepitException(
                ErrorCode.GUEST_FAULT,
                "the sandbox was killed or reached its end of life, or was paused, before the stream completed");
    }

    /** Empty at the end of the body. */
    static Optional<E2bFields> readFrame(InputStream body) {
        try {
            var prefix = ByteBuffer.wrap(body.readNBytes(PREFIX));
            if (!prefix.hasRemaining()) {
                return Optional.empty();
            }
            if (prefix.remaining() == PREFIX && prefix.get() == 0) {
                long length = Integer.toUnsignedLong(prefix.getInt());
                if (length > E2bFields.MAX_BYTES) {
                    throw E2bFields.tooLarge();
                }
                byte[] json = body.readNBytes((int) length);
                if (json.length == length) {
                    return Optional.of(E2bFields.parse(json));
                }
            }
        } catch (IOException e) {
            // Refused below, like a frame that is short.
        }
        throw malformed();
    }

    private static FirepitException malformed() {
        return new FirepitException(
                ErrorCode.INVALID_REQUEST, "the request isn't made of whole, uncompressed Connect frames");
    }

    static void refuse(HttpExchange exchange, FirepitException failure) {
        Code code = Code.of(failure.code());
        ObjectNode error = E2bJson.object()
                .put("code", code.name().toLowerCase(Locale.ROOT))
                .put("message", failure.getMessage());
        if (isStream(exchange)) {
            end(exchange, E2bJson.object().set("error", error));
        } else {
            E2bJson.send(exchange, code.status, error);
        }
    }

    E2bFields request() {
        return request;
    }

    /** The next message of a client that sends several. */
    Optional<E2bFields> nextRequest() {
        body.release();
        return readFrame(body);
    }

    SandboxAccess access() {
        return access;
    }

    /** The account that the call names, or else the default. */
    String user() {
        String header = requireNonNullElse(exchange.request().getHeader("Authorization"), "");
        try {
            String name = header.regionMatches(true, 0, "Basic ", 0, 6)
                    ? new String(Base64.getDecoder().decode(header.substring(6).strip()), UTF_8).split(":", -1)[0]
                    : "";
            return access.user(Optional.of(name).filter(given -> !given.isEmpty()));
        } catch (IllegalArgumentException e) {
            throw new FirepitException(ErrorCode.UNAUTHORIZED, "the user's name isn't in base64", e);
        }
    }

    /** E2B's agent works on files with root's rights, and only makes the user their owner. */
    String fileUser() {
        return GuestFiles.withoutPermissionChecks(user());
    }

    Optional<Duration> timeout() {
        return positive("Connect-Timeout-Ms").map(Duration::ofMillis);
    }

    void reply(JsonNode message) {
        if (isStream(exchange)) {
            exchange.writer().begin(STREAM);
            exchange.writer().write(frame((byte) 0, message));
            end(exchange, E2bJson.object());
        } else {
            E2bJson.send(exchange, 200, message);
        }
    }

    /** Waits until the stream's messages have left. False if the client has gone. */
    boolean flush() {
        return exchange.writer().flush();
    }

    /** Whether a host ended the stream, so that its client may come back. */
    boolean wasCutOff() {
        return exchange.wasCutOff();
    }

    boolean isRelayed() {
        return ConnectionLimiter.isPeer(exchange.request());
    }

    /** Runs a step that may block for ever, and interrupts it if the client disconnects. */
    void whileConnected(Runnable step) {
        exchange.whileConnected(step);
    }

    /**
     * Sends the first message and then the source's, until it has no more. If the client goes or the call's deadline
     * passes, {@code stop} must make the source give up.
     */
    void stream(JsonNode first, JsonNode keepalive, Supplier<Optional<JsonNode>> source, Runnable stop) {
        exchange.whenOver(stop);
        exchange.writer().begin(STREAM);
        var vertx = exchange.eventLoop().owner();
        boolean more = exchange.writer().write(frame((byte) 0, first));
        long period = 1000 * Math.min(positive("Keepalive-Ping-Interval").orElse(50L), 90);
        long timer = vertx.setPeriodic(period, _ -> exchange.writer().offer(frame((byte) 0, keepalive)));
        // Counted from the call's arrival: older Python clients raise the wrong error if their own timeout fires first.
        var late = new AtomicBoolean();
        Optional<Long> deadline = timeout()
                .map(timeout -> timeout.minusNanos(System.nanoTime() - arrived).toMillis())
                .map(left -> vertx.setTimer(Math.max(left, 1), _ -> {
                    late.set(true);
                    stop.run();
                }));
        try {
            while (more) {
                more = source.get()
                        .map(message -> exchange.writer().write(frame((byte) 0, message)))
                        .orElse(false);
            }
        } catch (FirepitException e) {
            throw late.get() ? deadlineExceeded() : e;
        } finally {
            vertx.cancelTimer(timer);
            deadline.ifPresent(vertx::cancelTimer);
        }
        end(exchange, E2bJson.object());
    }

    static FirepitException deadlineExceeded() {
        return new FirepitException(ErrorCode.TIMED_OUT, "context deadline exceeded");
    }

    private Optional<Long> positive(String header) {
        return Optional.ofNullable(exchange.request().getHeader(header))
                .filter(text -> text.matches("0*[1-9]\\d{0,11}"))
                .map(Long::parseLong);
    }

    private static void end(HttpExchange exchange, JsonNode outcome) {
        if (exchange.writer().hasBegun()) {
            exchange.writer().write(frame(END_OF_STREAM, outcome));
            exchange.writer().end();
        } else {
            exchange.writer().send(200, STREAM, frame(END_OF_STREAM, outcome));
        }
    }

    private static boolean isStream(HttpExchange exchange) {
        return String.valueOf(exchange.request().getHeader("Content-Type")).startsWith(STREAM);
    }

    static byte[] frame(byte flags, JsonNode message) {
        byte[] json = StoredJson.bytes(message);
        return ByteBuffer.allocate(PREFIX + json.length)
                .put(flags)
                .putInt(json.length)
                .put(json)
                .array();
    }

    private enum Code {
        INVALID_ARGUMENT(400),
        FAILED_PRECONDITION(400),
        UNAUTHENTICATED(401),
        PERMISSION_DENIED(403),
        NOT_FOUND(404),
        ALREADY_EXISTS(409),
        RESOURCE_EXHAUSTED(429),
        INTERNAL(500),
        DATA_LOSS(500),
        UNAVAILABLE(503),
        DEADLINE_EXCEEDED(504);

        private final int status;

        Code(int status) {
            this.status = status;
        }

        static Code of(ErrorCode code) {
            return switch (code) {
                case UNAUTHORIZED, UNKNOWN_USER -> UNAUTHENTICATED;
                case FILE_EXISTS -> ALREADY_EXISTS;
                case TIMED_OUT -> DEADLINE_EXCEEDED;
                case OUTPUT_LOST -> DATA_LOSS;
                default ->
                    switch (code.status()) {
                        case 400, 413 -> INVALID_ARGUMENT;
                        case 403 -> PERMISSION_DENIED;
                        case 404, 410 -> NOT_FOUND;
                        case 409 -> FAILED_PRECONDITION;
                        case 429, 507 -> RESOURCE_EXHAUSTED;
                        case 502, 503 -> UNAVAILABLE;
                        default -> INTERNAL;
                    };
            };
        }
    }
}
