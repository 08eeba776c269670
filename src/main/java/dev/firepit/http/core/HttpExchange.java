package dev.firepit.http.core;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.tenant.Caller;
import dev.firepit.tenant.quotas.RateLimiter.Allowance;
import io.vertx.core.Context;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * One request as blocking code sees it: who sent it, and when it is answered or its client disconnects. Its {@link
 * #body}, its {@link #writer} and its {@link #forwarding} state each have a class of their own.
 */
public final class HttpExchange {
    private static final String KEY = HttpExchange.class.getName();

    private final HttpServerRequest request;
    private final HttpServerResponse response;
    private final Context eventLoop;
    private final RequestContext call;
    private final CompletableFuture<Integer> answered = new CompletableFuture<>();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();
    private final CompletableFuture<Boolean> over = new CompletableFuture<>();
    private final RequestBodyReader body;
    private final ResponseWriter writer;
    private final ForwardingState forwarding;
    private volatile @Nullable RestApi api;
    private volatile @Nullable Caller caller;

    private volatile @Nullable ErrorCode refusal;
    private volatile boolean disconnectedByServer;

    private HttpExchange(RoutingContext context, RequestContext call) {
        this.call = call;
        request = context.request();
        response = context.response();
        eventLoop = context.vertx().getOrCreateContext();
        body = new RequestBodyReader(this);
        writer = new ResponseWriter(this);
        forwarding = new ForwardingState(body, writer);
    }

    /** Call on the event loop, before anything can block, so that no disconnect is missed. */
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

    /**
     * Runs the action with the status as the response begins, or with 0 if the client goes first. It must not block.
     */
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

    /** Empty for a request that a {@link ProtocolHandler} serves, or that was refused before its API was known. */
    public Optional<RestApi> api() {
        return Optional.ofNullable(api);
    }

    public void setApi(RestApi api) {
        this.api = api;
    }

    /** Call this only for a request that was admitted by its API key. */
    public Caller caller() {
        return requireNonNull(caller, "the request has no key");
    }

    public TenantId tenant() {
        return caller().tenant().id();
    }

    void setCaller(Caller admitted) {
        caller = admitted;
    }

    void holdAllowance(Allowance taken) {
        body.countAgainst(taken);
        whenReleased(taken::release);
    }

    public RequestBodyReader body() {
        return body;
    }

    public ResponseWriter writer() {
        return writer;
    }

    public ForwardingState forwarding() {
        return forwarding;
    }

    /** Call this before an error is sent in any protocol. It notes the code for metrics, and sets Retry-After. */
    public void recordRefusal(FirepitException failure) {
        refusal = failure.code();
        if (writer.canSetHeaders()) {
            failure.retryAfter().ifPresent(seconds -> response.putHeader("Retry-After", String.valueOf(seconds)));
        }
    }

    public Optional<ErrorCode> refusal() {
        return Optional.ofNullable(refusal);
    }

    /** Aborts the response, or closes the socket that the request became. It doesn't block. */
    public void disconnect() {
        disconnectedByServer = true;
        eventLoop.runOnContext(_ -> {
            if (becameSocket()) {
                var _ = NettyChannels.of(request).close();
            } else if (!isOver()) {
                ResponseAborter.abort(request);
            }
        });
    }

    boolean becameSocket() {
        return response.getStatusCode() == 101;
    }

    /** Runs a step that may block for ever, and interrupts it if the client goes. */
    public void whileConnected(Runnable step) {
        try {
            // The result is false only if the client has gone, so there is nobody to report it to.
            var _ = whileConnected(step, ChronoUnit.FOREVER.getDuration());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException(e);
        }
    }

    /** Runs a step, and interrupts it if the client disconnects or the timeout passes. Returns whether it finished. */
    public boolean whileConnected(Runnable step, Duration timeout) throws InterruptedException {
        var task = new FutureTask<>(() -> call.cause().run(step), true);
        whenOver(() -> task.cancel(true));
        Thread.startVirtualThread(task);
        try {
            return task.get(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS);
        } catch (TimeoutException | CancellationException e) {
            return false;
        } catch (ExecutionException e) {
            throw FailureTranslator.translate(requireNonNullElse(e.getCause(), e));
        } finally {
            task.cancel(true);
        }
    }

    public HttpServerRequest request() {
        return request;
    }

    /** Use this only for the status and headers. {@link #writer} sends the body. */
    public HttpServerResponse response() {
        return response;
    }

    public boolean isOver() {
        return over.isDone();
    }

    void awaitOver() {
        over.join();
    }

    /** For a stream that ends early: whether this host or one that relays it is the cause, and not its client. */
    public boolean wasCutOff() {
        return ShutdownFlag.hasBegun()
                || (!disconnectedByServer && PeerCloseSignal.lostRelay(NettyChannels.of(request)));
    }

    public Context eventLoop() {
        return eventLoop;
    }

    private void end() {
        answered.complete(response.headWritten() || becameSocket() ? response.getStatusCode() : 0);
        over.complete(true);
        if (becameSocket()) {
            NettyChannels.of(request).closeFuture().addListener(_ -> released.complete(true));
        } else {
            if (response.ended()) {
                ResponseAborter.allowOrderlyClose(request);
            }
            released.complete(true);
        }
        eventLoop.runOnContext(_ -> body.discardUnread());
    }
}
