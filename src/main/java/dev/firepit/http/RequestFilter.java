package dev.firepit.http;

import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import dev.firepit.http.api.NativeApi;
import dev.firepit.http.api.request.ProblemMapper;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.ConnectionLimiter;
import dev.firepit.http.core.FailureTranslator;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.core.ProtocolHandler;
import dev.firepit.http.core.RestApi;
import dev.firepit.http.core.TargetHost;
import dev.firepit.http.e2b.control.E2bControlApi;
import dev.firepit.http.peer.ForwardedException;
import dev.firepit.http.peer.ListenScope;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.Readiness;
import io.quarkus.arc.WithCaching;
import io.quarkus.vertx.http.runtime.filters.Filters;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.List;

/**
 * The entry point of every request. It checks that the server may serve it, picks its protocol, forwards it if another
 * host of the fleet must serve it, and authenticates requests to the REST APIs. It runs before every route, known or
 * not, so a new route can't be left without authentication.
 */
@Singleton
final class RequestFilter {
    private static final int BEFORE_QUARKUS_FILTERS = 1000;

    /** Lists the handlers once, and not for each request. */
    @Singleton
    static final class Handlers {
        private final List<ProtocolHandler> all;

        Handlers(Instance<ProtocolHandler> handlers) {
            all = handlers.stream().toList();
        }
    }

    private final Readiness readiness;
    private final ConnectionLimiter connections;
    private final RequestTracer tracer;

    private final ListenScope listenScope;
    private final boolean tlsRequired;

    /** These need an open catalog, so they are created at the first request that finds the server ready. */
    private final Instance<Handlers> handlers;

    private final Instance<Authenticator> authenticator;
    private final Instance<NativeApi> nativeApi;
    private final Instance<E2bControlApi> e2bApi;
    private final Instance<Lease> lease;
    private final Instance<RequestForwarder> forwarder;

    RequestFilter(
            Readiness readiness,
            ConnectionLimiter connections,
            RequestTracer tracer,
            @WithCaching Instance<Lease> lease,
            @WithCaching Instance<RequestForwarder> forwarder,
            Settings settings,
            @WithCaching Instance<Handlers> handlers,
            @WithCaching Instance<NativeApi> nativeApi,
            @WithCaching Instance<E2bControlApi> e2bApi,
            @WithCaching Instance<Authenticator> authenticator) {
        this.tlsRequired = settings.tls().required();
        this.handlers = handlers;
        this.authenticator = authenticator;
        this.nativeApi = nativeApi;
        this.e2bApi = e2bApi;
        this.readiness = readiness;
        this.connections = connections;
        this.tracer = tracer;
        this.lease = lease;
        this.forwarder = forwarder;
        listenScope = ListenScope.of(settings);
    }

    void install(@Observes Filters filters) {
        filters.register(this::filter, BEFORE_QUARKUS_FILTERS);
    }

    private void filter(RoutingContext context) {
        HttpExchange exchange = tracer.begin(context);
        connections.hold(exchange);
        try {
            listenScope.requireAllowedClient(context.request());
            requireTls(context.request());
            readiness.require();
            if (listenScope.inFleet()) {
                exchange.body().retain();
            }
            for (ProtocolHandler handler : handlers.get().all) {
                if (handler.claims(context.request())) {
                    onVirtualThread(exchange, () -> serve(handler, exchange));
                    return;
                }
            }
            RestApi api = e2bApi.get().claims(context.request()) ? e2bApi.get() : nativeApi.get();
            exchange.setApi(api);
            lease.get().require();
            if (listenScope.inFleet() && forwardOrServe(context, api)) {
                return;
            }
        } catch (FirepitException e) {
            ProblemMapper.send(context, e);
            return;
        }
        serveHere(context);
    }

    private static void onVirtualThread(HttpExchange exchange, Runnable step) {
        exchange.request().pause();
        Thread.startVirtualThread(() -> {
            exchange.call().enter();
            try {
                step.run();
            } catch (RuntimeException | Error e) {
                // Otherwise the client would wait forever for the rest of the response.
                exchange.disconnect();
                throw e;
            }
        });
    }

    private void serve(ProtocolHandler handler, HttpExchange exchange) {
        try {
            lease.get().require();
            ProtocolHandler.Dispatch dispatch = handler.dispatch(exchange);
            forwarder.get().serveAt(exchange, dispatch.destination(), dispatch.action());
        } catch (ForwardedException e) {
            // Another host has answered.
        } catch (RuntimeException | Error e) {
            handler.refuse(exchange, FailureTranslator.translate(e));
        }
    }

    /** Returns false if any host may serve the request. A wrong key is refused by the host that receives it. */
    private boolean forwardOrServe(RoutingContext context, RestApi api) {
        TargetHost destination = api.apiKey(context.request())
                .flatMap(key -> authenticator.get().tenantOf(context.request(), key))
                .map(tenant -> api.targetHost(context, tenant))
                .orElse(TargetHost.ANY_HOST);
        if (destination instanceof TargetHost.AnyHost) {
            return false;
        }
        var exchange = HttpExchange.of(context);
        onVirtualThread(exchange, () -> {
            try {
                if (!forwarder.get().forward(exchange, destination)) {
                    backOnEventLoop(exchange, () -> serveHere(context));
                }
            } catch (RuntimeException | Error e) {
                FirepitException failure = FailureTranslator.translate(e);
                backOnEventLoop(exchange, () -> ProblemMapper.send(context, failure));
            }
        });
        return true;
    }

    private static void backOnEventLoop(HttpExchange exchange, Runnable step) {
        exchange.eventLoop().runOnContext(_ -> {
            if (!exchange.isOver()) {
                step.run();
            }
        });
    }

    private static void serveHere(RoutingContext context) {
        var exchange = HttpExchange.of(context);
        try {
            exchange.api().orElseThrow().admit(exchange);
        } catch (FirepitException e) {
            ProblemMapper.send(context, e);
            return;
        }
        context.next();
    }

    private void requireTls(HttpServerRequest request) {
        if (tlsRequired && !request.isSSL() && !ConnectionLimiter.isLocal(request)) {
            throw new FirepitException(
                    ErrorCode.INVALID_REQUEST, "this server takes no plain HTTP; use https on the same port");
        }
    }
}
