package dev.firepit.http.peer;

import static dev.firepit.base.error.ErrorCode.HOST_UNREACHABLE;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.StoredJson;
import dev.firepit.http.core.HttpExchange;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpClientRequest;
import io.vertx.core.http.HttpHeaders;
import io.vertx.core.http.RequestOptions;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Asks one host for its part of the answer to a request that has no body. */
final class PeerQuery {
    /** A host that hangs can keep its lease. Its part may be to delete thousands of sandboxes. */
    private static final WaitLimit MAX_WAIT = new WaitLimit(
            WaitLimit.OPERATION.max(), HOST_UNREACHABLE, "it seems to be stuck, so restart its server and try again");

    private record Response(int status, Buffer body) {}

    private final PeerClient peers;
    private final HostRow host;
    private final CompletableFuture<Response> answer = new CompletableFuture<>();

    private PeerQuery(PeerClient peers, HostRow host) {
        this.peers = peers;
        this.host = host;
    }

    static PeerQuery begin(PeerClient peers, HttpExchange exchange, HostRow host) {
        var query = new PeerQuery(peers, host);
        RequestOptions head = PeerRequest.of(exchange.request(), host, true).removeHeader(HttpHeaders.CONTENT_LENGTH);
        exchange.eventLoop().runOnContext(_ -> {
            peers.watchLeases(exchange, host, query.answer::completeExceptionally);
            exchange.whenOver(() -> query.answer.completeExceptionally(
                    new FirepitException(HOST_UNREACHABLE, "the client left before every host had answered")));
            peers.open(host, head).onComplete(query::send, cause -> query.onConnectionFailure(cause, false));
        });
        return query;
    }

    private void send(HttpClientRequest request) {
        var _ = answer.whenComplete((_, failure) -> {
            if (failure != null) {
                request.connection().close();
            }
        });
        request.response()
                .compose(reply -> reply.body().map(body -> new Response(reply.statusCode(), body)))
                .onComplete(answer::complete, cause -> onConnectionFailure(cause, true));
        request.end();
    }

    private void onConnectionFailure(Throwable cause, boolean sent) {
        if (!answer.isDone()) {
            answer.completeExceptionally(peers.unreachable(host, cause, sent));
        }
    }

    /** Blocks for the reply's JSON. */
    JsonNode await() {
        try {
            Response whole = MAX_WAIT.join(
                    answer, "host %s to do its part".formatted(host.facts().name()));
            JsonNode body = StoredJson.MAPPER.readTree(whole.body.getBytes());
            if (whole.status != 200) {
                throw new FirepitException(
                        HOST_UNREACHABLE,
                        "host %s didn't do its part: %s"
                                .formatted(
                                        host.facts().name(),
                                        body.path("detail")
                                                .asText(body.path("message").asText("status " + whole.status))));
            }
            return body;
        } catch (CompletionException e) {
            throw e.getCause() instanceof FirepitException known ? known : e;
        } catch (IOException e) {
            throw peers.unreachable(host, e, true);
        }
    }
}
