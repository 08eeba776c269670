package dev.firepit.http.api.process;

import dev.firepit.http.api.request.MovedSandboxForwarder;
import dev.firepit.http.api.request.ProblemMapper;
import dev.firepit.http.api.request.QueryParameterFilter;
import dev.firepit.http.api.stream.BlockingSocket;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.HttpRelay;
import dev.firepit.http.core.SandboxReferences;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.tenant.Scope;
import dev.firepit.vm.agent.GuestPort;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Provider;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.function.BiConsumer;

/** Upgrades a request to a terminal's or a port's WebSocket, once the sandbox or port has been opened. */
@Singleton
final class WebSocketRoutes {
    /** Looked up late: routes are installed before the catalog is open. */
    private final Provider<SandboxService> sandboxes;

    private final Provider<Authenticator> authenticator;
    private final SandboxReferences references;
    private final MovedSandboxForwarder moveFollower;

    WebSocketRoutes(
            Provider<SandboxService> sandboxes,
            Provider<Authenticator> authenticator,
            SandboxReferences references,
            MovedSandboxForwarder moveFollower) {
        this.references = references;
        this.moveFollower = moveFollower;
        this.authenticator = authenticator;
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

    private void route(Router router, String path, BiConsumer<RoutingContext, SandboxAccess> session) {
        router.get("/api/v1/sandboxes/:id/" + path).handler(context -> {
            if (HttpRelay.asksForWebSocket(context.request())) {
                context.request().pause();
                Thread.startVirtualThread(() -> serve(context, path, session));
            } else {
                context.next();
            }
        });
    }

    private void serve(RoutingContext context, String operation, BiConsumer<RoutingContext, SandboxAccess> session) {
        var exchange = HttpExchange.of(context);
        exchange.call().enter();
        try {
            authenticator.get().permit(exchange, operation, Scope.USE);
            QueryParameterFilter.check(context, Map.of());
            try (SandboxAccess access =
                    sandboxes.get().open(references.resolve(exchange, exchange.tenant(), context.pathParam("id")))) {
                session.accept(context, access);
            }
        } catch (RuntimeException | Error e) {
            moveFollower
                    .follow(context, FailureTranslator.translate(e))
                    .ifPresent(failure -> ProblemMapper.send(context, failure));
        }
    }
}
