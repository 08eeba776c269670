package dev.firepit.http.core;

import dev.firepit.base.error.FirepitException;
import io.vertx.core.http.HttpServerRequest;

/** A protocol on the server's port besides the native API. Each checks its own credentials and words its own errors. */
public interface ProtocolHandler {
    /** No two doors claim one request. This runs on the event loop, and must not block. */
    boolean claims(HttpServerRequest request);

    /** Runs on a thread of its own, and ends the response. */
    void serve(HttpExchange exchange);

    /** Like {@link #serve}, for a request that this host can't take. */
    void refuse(HttpExchange exchange, FirepitException failure);
}
