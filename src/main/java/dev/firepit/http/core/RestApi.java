package dev.firepit.http.core;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import java.lang.reflect.Method;
import java.util.Optional;

/**
 * An API whose routes are Quarkus REST resources: the native one, or E2B's control plane. It says what differs between
 * them before and after a resource runs. No method blocks.
 */
public interface RestApi {
    /** The API key that the request carries, which may be wrong. */
    Optional<String> apiKey(HttpServerRequest request);

    /** The host that must serve the request, as far as its method and path decide that. */
    TargetHost targetHost(RoutingContext context, TenantId tenant);

    /** Authenticates a request that this host will serve, before a route is looked for. */
    void admit(HttpExchange exchange);

    /** Checks that the caller may use the resource method that was found, and audits the call. */
    void permit(HttpExchange exchange, Method route);

    /** Records a failure on the exchange, and gives the response that reports it. */
    ErrorResponse refuse(HttpExchange exchange, FirepitException failure);
}
