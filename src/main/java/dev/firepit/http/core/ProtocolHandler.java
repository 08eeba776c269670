package dev.firepit.http.core;

import dev.firepit.base.error.FirepitException;
import io.vertx.core.http.HttpServerRequest;

/**
 * A protocol that is served on the server's port without Quarkus REST. Each checks its own credentials and formats its
 * own errors.
 */
public interface ProtocolHandler {
    /**
     * Where a request must be served, and how.
     *
     * @param action runs only if the destination is this host. It ends the response, or throws.
     */
    record Dispatch(TargetHost destination, Runnable action) {}

    /**
     * Whether the request is for this protocol. No two handlers claim the same one. It runs on the event loop, and must
     * not block.
     */
    boolean claims(HttpServerRequest request);

    /** Runs on the request's own thread, and may block. It must not read the body, which may have to be forwarded. */
    Dispatch dispatch(HttpExchange exchange);

    /** Sends a failure in this protocol's format, whether it came from dispatching, forwarding or serving. */
    void refuse(HttpExchange exchange, FirepitException failure);
}
