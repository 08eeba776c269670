package dev.firepit.http.peer;

import static io.vertx.core.http.HttpHeaders.CONNECTION;
import static io.vertx.core.http.HttpHeaders.CONTENT_LENGTH;
import static io.vertx.core.http.HttpHeaders.EXPECT;
import static io.vertx.core.http.HttpHeaders.TRANSFER_ENCODING;
import static io.vertx.core.http.HttpHeaders.UPGRADE;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.PeerCloseSignal;
import dev.firepit.http.core.ResponseAborter;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpClientResponse;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.http.HttpVersion;
import io.vertx.core.http.RequestOptions;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Carries one request to another host and its reply back, both streaming. All but {@link #run} is on the exchange's
 * event loop.
 */
final class PeerRelay {
    /** How long to wait for the end event of a response that may already have arrived in full. */
    private static final int SETTLE_MILLIS = 50;

    private final PeerClient peers;
    private final HttpExchange exchange;
    private final HostRow host;
    private final HttpServerRequest request;
    private final HttpServerResponse response;
    private final CompletableFuture<Optional<FirepitException>> outcome = new CompletableFuture<>();
    private @Nullable HttpClientRequest peerRequest;
    private @Nullable HttpClientResponse reply;
    private @Nullable PeerWebSocketTunnel tunnel;
    private boolean sentAll;
    private boolean receivedAll;
    private boolean stopped;

    PeerRelay(PeerClient peers, HttpExchange exchange, HostRow host) {
        this.peers = peers;
        this.exchange = exchange;
        this.host = host;
        request = exchange.request();
        response = exchange.response();
    }

    /** Returns once the response is over or has become a socket. It throws only while nothing has been answered. */
    void run() {
        RequestOptions head = PeerRequest.of(request, host, false);
        exchange.eventLoop().runOnContext(_ -> guarded(() -> begin(head)));
        outcome.join().ifPresent(failure -> {
            throw failure;
        });
    }

    private void begin(RequestOptions head) {
        // Wait for the event loop's next iteration, so that Quarkus doesn't get the response back while its end is
        // being encoded.
        exchange.whenOver(() -> exchange.eventLoop().runOnContext(_ -> {
            if (tunnel == null) {
                stop(!exchange.wasCutOff());
            }
            outcome.complete(Optional.empty());
        }));
        peers.watchLeases(exchange, host, this::fail);
        peers.open(host, head).onComplete(opened -> guarded(() -> send(opened)), this::onConnectionFailure);
    }

    private void send(HttpClientRequest opened) {
        if (stopped || exchange.isOver()) {
            opened.reset();
            return;
        }
        peerRequest = opened;
        PeerCloseSignal.closeAbruptlyAtShutdown(opened.connection());
        exchange.forwarding().markForwarded();
        opened.response().onComplete(head -> guarded(() -> relayResponse(head)), this::onConnectionFailure);
        Optional<byte[]> kept = exchange.body().retained();
        if (kept.isPresent()) {
            sentAll = true;
            opened.headers().remove(CONTENT_LENGTH);
            opened.end(Buffer.buffer(kept.get()));
        } else if (asksForSocket()) {
            opened.putHeader(CONNECTION, UPGRADE)
                    .putHeader(UPGRADE, "websocket")
                    .connect();
        } else if (mayHaveBody()) {
            stream(opened);
        } else {
            sentAll = true;
            opened.end();
        }
    }

    private boolean asksForSocket() {
        return request.method().equals(HttpMethod.GET)
                && HttpRelay.asksForWebSocket(request)
                && request.headers().getAll(CONNECTION).stream()
                        .anyMatch(value -> value.toLowerCase(Locale.ROOT).contains("upgrade"));
    }

    private boolean mayHaveBody() {
        String length = request.getHeader(CONTENT_LENGTH);
        if (request.isEnded()) {
            return false;
        }
        return length != null
                ? !length.equals("0")
                : request.version() == HttpVersion.HTTP_2 || request.headers().contains(TRANSFER_ENCODING);
    }

    private void stream(HttpClientRequest opened) {
        if ("100-continue".equalsIgnoreCase(request.getHeader(EXPECT))) {
            opened.putHeader(EXPECT, "100-continue").continueHandler(_ -> {
                if (!stopped && !exchange.isOver()) {
                    response.writeContinue();
                }
            });
        }
        opened.setChunked(!opened.headers().contains(CONTENT_LENGTH)).drainHandler(_ -> resumeRequest());
        opened.sendHead();
        request.handler(bytes -> {
                    if (!stopped) {
                        opened.write(bytes);
                        if (opened.writeQueueFull()) {
                            request.pause();
                        }
                    }
                })
                .endHandler(_ -> {
                    if (!stopped) {
                        sentAll = true;
                        opened.end();
                    }
                })
                // The exchange reports a client's disconnect.
                .exceptionHandler(_ -> {});
        resumeRequest();
    }

    private void resumeRequest() {
        // An HTTP/2 request throws if it is asked after its end.
        if (!request.isEnded()) {
            request.resume();
        }
    }

    private void relayResponse(HttpClientResponse head) {
        head.exceptionHandler(this::onConnectionFailure).endHandler(_ -> end());
        if (stopped || exchange.isOver()) {
            return;
        }
        reply = head;
        copyHead(head);
        int status = head.statusCode();
        if (status == 101) {
            tunnel = new PeerWebSocketTunnel(exchange, head);
            tunnel.open();
            return;
        }
        head.handler(bytes -> {
            if (!stopped && !exchange.isOver()) {
                response.write(bytes);
                if (response.writeQueueFull()) {
                    head.pause();
                }
            }
        });
        response.drainHandler(_ -> head.resume());
        if (!HttpRelay.hasNoResponseBody(request, status) && !head.headers().contains(CONTENT_LENGTH)) {
            // A stream's head may be all that there is for a long time.
            response.setChunked(true).write(Buffer.buffer());
        }
    }

    /** The other host's request id replaces this one's, since its log and the audit log have that. */
    private void copyHead(HttpClientResponse head) {
        response.setStatusCode(head.statusCode()).setStatusMessage(head.statusMessage());
        head.headers().names().forEach(response.headers()::remove);
        HttpRelay.copyHeaders(head.headers(), response.headers()::add);
    }

    private void end() {
        receivedAll = true;
        if (!stopped && !exchange.isOver()) {
            response.end().onFailure(_ -> request.connection().close());
        }
    }

    private void guarded(Runnable step) {
        try {
            step.run();
        } catch (RuntimeException e) {
            onConnectionFailure(e);
        }
    }

    private void onConnectionFailure(Throwable cause) {
        if (tunnel != null) {
            tunnel.finish();
        } else if (!stopped && !receivedAll) {
            fail(peers.unreachable(host, cause, peerRequest != null));
        }
    }

    private void fail(FirepitException failure) {
        if (tunnel != null) {
            tunnel.abort();
        } else if (!stopped && !receivedAll) {
            stop(false);
            if (reply == null) {
                outcome.complete(Optional.of(failure));
            } else if (!exchange.isOver()) {
                ResponseAborter.abort(request);
            }
        }
    }

    /** Closing the connection is how the other host learns that the call is over, and why. */
    private void stop(boolean clientLeft) {
        HttpClientRequest opened = peerRequest;
        boolean first = !stopped;
        stopped = true;
        if (!first || opened == null || (sentAll && receivedAll)) {
            return;
        }
        if (reply != null) {
            reply.resume();
        }
        // If only this end's queue held the rest, the connection is back in the pool, and may be another call's by now.
        exchange.eventLoop().owner().setTimer(SETTLE_MILLIS, _ -> {
            if (sentAll && receivedAll) {
                return;
            }
            if (!clientLeft) {
                PeerCloseSignal.closeAbruptly(opened.connection());
            } else if (sentAll) {
                PeerCloseSignal.closeForClient(opened.connection());
            } else {
                // The other host may not be reading, so no answer is waited for.
                opened.connection().close();
            }
        });
    }
}
