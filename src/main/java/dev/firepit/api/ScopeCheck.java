package dev.firepit.api;

import dev.firepit.tenant.Scope;
import dev.firepit.web.Exchange;
import dev.firepit.web.Guard;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Provider;
import jakarta.ws.rs.Priorities;
import jakarta.ws.rs.container.ResourceInfo;
import java.lang.reflect.Method;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.jboss.resteasy.reactive.server.ServerRequestFilter;

/** Holds a request's key to what its route {@link Needs}. */
public final class ScopeCheck {
    /** Looked up late: filters are made before the catalog is open. */
    private final Provider<Guard> guard;

    ScopeCheck(Provider<Guard> guard) {
        this.guard = guard;
    }

    @ServerRequestFilter(priority = Priorities.AUTHORIZATION)
    public void check(ResourceInfo route, RoutingContext context) {
        if (route.getResourceClass() == HealthResource.class) {
            return;
        }
        var exchange = Exchange.of(context);
        exchange.call().enter();
        Method method = route.getResourceMethod();
        Needs needs = method.getAnnotation(Needs.class);
        Scope scope = needs == null ? Scope.USE : needs.value();
        guard.get().permit(exchange, method.getAnnotation(Operation.class).operationId(), scope);
        if (needs != null && needs.operator()) {
            exchange.caller().requireOperator(scope);
        }
    }
}
