package dev.firepit.api;

import dev.firepit.guest.GuestPort;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.tenant.Scope;
import dev.firepit.web.Exchange;
import dev.firepit.web.Failures;
import dev.firepit.web.Guard;
import io.vertx.core.http.HttpHeaders;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.function.BiConsumer;

/** Upgrades a request to a terminal's or a port's WebSocket, once that is known to be usable. */
@Singleton
final class SocketRoutes {
    /** Looked up late: routes are installed before the catalog is open. */
    private final Provider<Sandboxes> sandboxes;

    private final Provider<Guard> guard;
    private final Belonging belonging;

    SocketRoutes(Provider<Sandboxes> sandboxes, Provider<Guard> guard, Belonging belonging) {
        this.belonging = belonging;
        this.guard = guard;
        this.sandboxes = sandboxes;
    }

    void install(@Observes Router router) {
        route(
                router,
                "pty",
                (context, access) ->
                        BlockingSocket.accept(context).ifPresent(socket -> new TerminalSession(access, socket).run()));
        route(router, "ports/:port/stream", (context, access) -> {
            String number = context.pathParam("port");
            try (GuestPort port = access.guest().connect(number.matches("\\d{1,5}") ? Integer.parseInt(number) : 0)) {
                BlockingSocket.accept(context).ifPresent(socket -> new PortSession(port, socket).run());
            }
        });
    }

    private void route(Router router, String path, BiConsumer<RoutingContext, Access> session) {
        router.get("/api/v1/sandboxes/:id/" + path).handler(context -> {
            if ("websocket".equalsIgnoreCase(context.request().getHeader(HttpHeaders.UPGRADE))) {
                context.request().pause();
                Thread.startVirtualThread(() -> serve(context, path, session));
            } else {
                context.next();
            }
        });
    }

    private void serve(RoutingContext context, String operation, BiConsumer<RoutingContext, Access> session) {
        var exchange = Exchange.of(context);
        exchange.call().enter();
        try {
            guard.get().permit(exchange, operation, Scope.USE);
            QueryCheck.check(context, Map.of());
            try (Access access = sandboxes.get().open(new SandboxId(exchange.tenant(), context.pathParam("id")))) {
                session.accept(context, access);
            }
        } catch (RuntimeException | Error e) {
            belonging.follow(context, Failures.explain(e)).ifPresent(failure -> Problems.send(context, failure));
        }
    }
}
