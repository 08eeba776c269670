package dev.firepit.http.core;

import static io.vertx.core.http.HttpHeaders.CONTENT_TYPE;
import static io.vertx.core.http.HttpHeaders.EXPECT;
import static jakarta.ws.rs.core.MediaType.APPLICATION_JSON;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.quotas.RateLimiter.Allowance;
import io.vertx.core.Context;
import io.vertx.core.Future;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** One request's connection, for blocking code: bodies with back-pressure, and word of the client's going. */
public final class HttpExchange {
    private static final Logger LOG = Logger.getLogger(HttpExchange.class);
    private static final String KEY = HttpExchange.class.getName();
    private static final int CHUNK_BYTES = 128 * 1024;
    private static final Duration DISCARD_DEADLINE = Duration.ofSeconds(10);

    /** Writes JSON. */
    public interface Body {
        void writeTo(OutputStream out) throws IOException;
    }

    private final HttpServerRequest request;
    private final HttpServerResponse response;
    private final Context eventLoop;
    private final RequestContext call;
    private final CompletableFuture<Integer> answered = new CompletableFuture<>();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private Future<Void> lastWrite = Future.succeededFuture();
    private boolean begun;
    private volatile @Nullable Caller caller;
    private volatile @Nullable Allowance allowance;
    private volatile @Nullable ErrorCode refusal;
    private volatile boolean keepsBody;
    private volatile boolean bodyTaken;
    private volatile byte @Nullable [] keptBody;
    private volatile boolean passedOn;
    private volatile boolean hungUp;

    private HttpExchange(RoutingContext context, RequestContext call) {
        this.call = call;
        request = context.request();
        response = context.response();
        eventLoop = context.vertx().getOrCreateContext();
    }

    /** Call on the event loop, before anything can block, so that no disconnect goes unseen. */
    public static HttpExchange begin(RoutingContext context, RequestContext call) {
        var exchange = new HttpExchange(context, call);
        context.put(KEY, exchange);
        context.addHeadersEndHandler(_ -> {
            ResponseAborter.resetOnCloseIfUnframed(exchange.request);
            exchange.answered.complete(exchange.response.getStatusCode());
        });
        context.addEndHandler(_ -> exchange.end());
        return exchange;
    }

    public static HttpExchange of(RoutingContext context) {
        return context.get(KEY);
    }

    /** Runs the action once the client has gone or the response has ended. It must not block. */
    public void whenOver(Runnable action) {
        var _ = over.thenRun(action);
    }

    /** Runs the action with the status as the response begins, or with 0 if the client goes first. It must not block. */
    public void whenAnswered(IntConsumer action) {
        var _ = answered.thenAccept(action::accept);
    }

    /** Like {@link #whenOver}, but a request that became a socket lasts until that closes. */
    public void whenReleased(Runnable action) {
        var _ = released.thenRun(action);
    }

    public RequestContext call() {
        return call;
    }

    /** Only of a request that came with a key. */
    public Caller caller() {
        return requireNonNull(caller, "the request has no key");
    }

    public TenantId tenant() {
        return caller().tenant().id();
    }

    void setCaller(Caller admitted) {
        caller = admitted;
    }

    void hold(Allowance taken) {
        allowance = taken;
        whenReleased(taken::release);
    }

    /** For reading this request's body into memory. */
    public CountedBody counting(InputStream body) {
        var counted = new CountedBody(body, allowance);
        whenReleased(counted::end);
        return counted;
    }

    /** Reads a body of at most so many bytes into memory. One more byte comes back if it is longer. */
    public byte[] readWhole(InputStream body, int most) throws IOException {
        bodyTaken = true;
        byte[] whole = counting(body).readNBytes(most + 1);
        // An HTTP/2 request that was reset before it was read looks as if it had no body.
        if (whole.length == 0 && isOver()) {
            throw new EOFException("the client has gone");
        }
        if (keepsBody && whole.length <= most) {
            keptBody = whole;
        }
        return whole;
    }

    /** In a fleet, what {@link #readWhole} has read may yet have to go to another host. */
    public void keepBody() {
        keepsBody = true;
    }

    public Optional<byte[]> keptBody() {
        return Optional.ofNullable(keptBody);
    }

    /** Whether the whole request is still at hand, and nothing has been answered. */
    public boolean canPassOn() {
        return !passedOn && !begun && !response.headWritten() && (!bodyTaken || keptBody != null);
    }

    /** Another host has the request, and accounts for it. */
    public void notePassedOn() {
        passedOn = true;
    }

    public boolean wasPassedOn() {
        return passedOn;
    }

    /** Call before the refusal is sent, in whichever protocol. */
    public void refusing(FirepitException failure) {
        refusal = failure.code();
        if (!begun && !response.headWritten()) {
            failure.retryAfter().ifPresent(seconds -> response.putHeader("Retry-After", String.valueOf(seconds)));
        }
    }

    public Optional<ErrorCode> refusal() {
        return Optional.ofNullable(refusal);
    }

    /** Breaks off whatever is going on, without waiting. */
    public void hangUp() {
        hungUp = true;
        eventLoop.runOnContext(_ -> {
            if (becameSocket()) {
                var _ = ConnectionLimiter.channelOf(request).close();
            } else if (!isOver()) {
                ResponseAborter.abort(request);
            }
        });
    }

    private boolean becameSocket() {
        return response.getStatusCode() == 101;
    }

    /** Runs a step that may block for ever, and interrupts it if the client goes. */
    public void whileConnected(Runnable step) {
        try {
            // If the client has gone, nobody is left to tell.
            var _ = whileConnected(step, ChronoUnit.FOREVER.getDuration());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    /** The same, but it also interrupts a step that takes longer than this. Returns whether the step came to its end. */
    public boolean whileConnected(Runnable step, Duration patience) throws InterruptedException {
        var task = new FutureTask<>(step, true);
        whenOver(() -> task.cancel(true));
        Thread.startVirtualThread(task);
        try {
            return task.get(TimeUnit.NANOSECONDS.convert(patience), TimeUnit.NANOSECONDS);
        } catch (TimeoutException | CancellationException e) {
            return false;
        } catch (ExecutionException e) {
            throw FailureTranslator.explain(requireNonNullElse(e.getCause(), e));
        } finally {
            task.cancel(true);
        }
    }

    public HttpServerRequest request() {
        return request;
    }

    /** For its status and headers. */
    public HttpServerResponse response() {
        return response;
    }

    public boolean hasBegun() {
        return begun;
    }

    /** Sends a whole response, unless one has begun, which is then broken off. */
    public void send(int status, String mediaType, byte[] body) {
        if (begun) {
            abort();
        } else {
            finish(() -> response.setStatusCode(status)
                    .putHeader(CONTENT_TYPE, mediaType)
                    .end(Buffer.buffer(body)));
        }
    }

    /** Begins with whatever status and headers have been set, and sends them at once. */
    public void sendHead(boolean chunked) {
        begun = true;
        lastWrite = response.setChunked(chunked).write(Buffer.buffer());
    }

    public boolean isOver() {
        return over.isDone();
    }

    /** For a stream that ends early: whether this host or one that relays it is the cause, and not its client. */
    public boolean wasCutOff() {
        return ShutdownFlag.hasBegun() || (!hungUp && PeerCloseSignal.lostRelay(ConnectionLimiter.channelOf(request)));
    }

    public Context eventLoop() {
        return eventLoop;
    }

    /** The request's body. A body that is cut off throws, and never looks as if it had ended. */
    public InputStream upload() {
        bodyTaken = true;
        var upload = RequestBodyStream.of(request, this::isOver, eventLoop);
        whenOver(upload::cutOff);
        eventLoop.runOnContext(_ -> {
            if (!isOver() && "100-continue".equalsIgnoreCase(request.getHeader(EXPECT))) {
                response.writeContinue();
            }
        });
        return upload;
    }

    /** Sends JSON as it is generated, since escapes can make it six times the size of its text. */
    public void respond(Body document) {
        var body = new ByteArrayOutputStream() {
            @Override
            public synchronized void write(byte[] bytes, int offset, int length) {
                if (size() >= CHUNK_BYTES) {
                    if (!begun) {
                        beginResponse(APPLICATION_JSON);
                    }
                    HttpExchange.this.write(toByteArray());
                    reset();
                }
                super.write(bytes, offset, length);
            }
        };
        try {
            document.writeTo(body);
        } catch (IOException e) {
            throw new IllegalStateException("can't write a reply", e);
        }
        if (!begun) {
            finish(() -> response.putHeader(CONTENT_TYPE, APPLICATION_JSON).end(Buffer.buffer(body.toByteArray())));
        } else if (write(body.toByteArray())) {
            endResponse();
        } else {
            abort();
        }
    }

    /**
     * Ends the response on the event loop, and waits for that. Once the route returns, Quarkus touches the response
     * again, which must not overlap with its being encoded. A write that fails closes the connection, so that the
     * client isn't left waiting.
     */
    private void finish(Supplier<Future<Void>> end) {
        var written = new CompletableFuture<Boolean>();
        eventLoop.runOnContext(_ -> {
            try {
                if (!isOver()) {
                    end.get().onFailure(_ -> request.connection().close());
                }
            } finally {
                written.complete(true);
            }
        });
        written.join();
    }

    /** Sends the content as the whole response, and closes it. A failure after the first byte breaks the connection. */
    public void download(String mediaType, InputStream content) {
        var chunk = new byte[CHUNK_BYTES];
        boolean complete = false;
        try (content) {
            int count = content.read(chunk);
            beginResponse(mediaType);
            while (count >= 0 && write(Arrays.copyOf(chunk, count))) {
                count = content.read(chunk);
            }
            complete = count < 0;
        } catch (IOException | RuntimeException e) {
            FirepitException failure = FailureTranslator.explain(e);
            if (!begun) {
                throw failure;
            }
            LOG.infof("the download of %s broke off: %s", request.path(), failure.getMessage());
        }
        if (complete) {
            endResponse();
        } else {
            abort();
        }
    }

    public void beginResponse(String mediaType) {
        response.setChunked(true).putHeader(CONTENT_TYPE, mediaType);
        begun = true;
    }

    /** Waits until the previous write has left, then queues this one. False if the client has gone. */
    public boolean write(byte[] bytes) {
        if (!flush()) {
            return false;
        }
        lastWrite = response.write(Buffer.buffer(bytes));
        return true;
    }

    /** Waits until what was written has left. False if the client has gone. */
    public boolean flush() {
        try {
            lastWrite.toCompletionStage().toCompletableFuture().join();
        } catch (CompletionException e) {
            return false;
        }
        return !isOver();
    }

    /** Queues the bytes unless the response has ended or is backed up. Never blocks. */
    public void offer(byte[] bytes) {
        try {
            if (!response.writeQueueFull()) {
                response.write(Buffer.buffer(bytes));
            }
        } catch (IllegalStateException e) {
            // Another thread ended the response.
        }
    }

    public void endResponse() {
        finish(response::end);
    }

    /** Breaks the response off, so that the client can't take it for complete. */
    public void abort() {
        if (!isOver()) {
            ResponseAborter.abort(request);
        }
        // Quarkus ends whatever response a route leaves open, which would pass the download off as complete.
        over.join();
    }

    private void end() {
        answered.complete(response.headWritten() || becameSocket() ? response.getStatusCode() : 0);
        over.complete(true);
        if (becameSocket()) {
            ConnectionLimiter.channelOf(request).closeFuture().addListener(_ -> released.complete(true));
        } else {
            if (response.ended()) {
                ResponseAborter.allowOrderlyClose(request);
            }
            released.complete(true);
        }
        eventLoop.runOnContext(_ -> discardUnreadBody());
    }

    /** Many clients read no refusal until they have sent everything, and a paused request would stall them. */
    private void discardUnreadBody() {
        if (request.isEnded() || !response.ended() || becameSocket()) {
            return;
        }
        var vertx = eventLoop.owner();
        long timer = vertx.setTimer(DISCARD_DEADLINE.toMillis(), _ -> {
            if (!request.isEnded()) {
                request.connection().close();
            }
        });
        request.handler(_ -> {}).endHandler(_ -> vertx.cancelTimer(timer)).resume();
    }
}
