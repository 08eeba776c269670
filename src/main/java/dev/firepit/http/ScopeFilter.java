package dev.firepit.http;

import dev.firepit.http.core.HttpExchange;
import io.vertx.ext.web.RoutingContext;
import jakarta.ws.rs.Priorities;
import jakarta.ws.rs.container.ResourceInfo;
import org.jboss.resteasy.reactive.server.ServerRequestFilter;

/** Checks, before any resource method runs, that the request's key has the scope that the method needs. */
public final class ScopeFilter {
    @ServerRequestFilter(priority = Priorities.AUTHORIZATION)
    public void check(ResourceInfo route, RoutingContext context) {
        var exchange = HttpExchange.of(context);
        exchange.api().orElseThrow().permit(exchange, route.getResourceMethod());
    }
}
