package dev.firepit.http.api;

import dev.firepit.http.api.host.HealthResource;
import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.tenant.Scope;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Provider;
import jakarta.ws.rs.Priorities;
import jakarta.ws.rs.container.ResourceInfo;
import java.lang.reflect.Method;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.jboss.resteasy.reactive.server.ServerRequestFilter;

/** Holds a request's key to what its route {@link RequiresScope}. */
public final class ScopeFilter {
    /** Looked up late: filters are made before the catalog is open. */
    private final Provider<Authenticator> guard;

    ScopeFilter(Provider<Authenticator> guard) {
        this.guard = guard;
    }

    @ServerRequestFilter(priority = Priorities.AUTHORIZATION)
    public void check(ResourceInfo route, RoutingContext context) {
        if (route.getResourceClass() == HealthResource.class) {
            return;
        }
        var exchange = HttpExchange.of(context);
        exchange.call().enter();
        Method method = route.getResourceMethod();
        RequiresScope needs = method.getAnnotation(RequiresScope.class);
        Scope scope = needs == null ? Scope.USE : needs.value();
        guard.get().permit(exchange, method.getAnnotation(Operation.class).operationId(), scope);
        if (needs != null && needs.operator()) {
            exchange.caller().requireOperator(scope);
        }
    }
}
