package dev.firepit.api;

import dev.firepit.catalog.TenantId;
import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.host.Lease;
import dev.firepit.peer.Exposure;
import dev.firepit.sandbox.Readiness;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.web.Bearer;
import dev.firepit.web.Connections;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import dev.firepit.web.Failures;
import dev.firepit.web.Guard;
import io.quarkus.arc.impl.LazyValue;
import io.quarkus.vertx.http.runtime.filters.Filters;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Stands before every route, known or not, so that a new route can't forget to ask for the key. */
@Singleton
final class Gate {
    private static final int BEFORE_QUARKUS_FILTERS = 1000;

    private final Readiness readiness;
    private final Connections connections;
    private final Observer observer;

    private final Belonging belonging;
    private final Exposure exposure;
    private final boolean tlsRequired;

    /** Made at the first request that finds the server ready, since they need the catalog open. */
    private final LazyValue<List<Door>> doors;

    private final LazyValue<Guard> guard;
    private final LazyValue<Lease> lease;

    Gate(
            Readiness readiness,
            Connections connections,
            Observer observer,
            Instance<Lease> lease,
            Belonging belonging,
            Settings settings,
            Instance<Door> doors,
            Instance<Guard> guard) {
        this.tlsRequired = settings.flag(Setting.TLS_REQUIRED);
        this.doors = new LazyValue<>(() -> doors.stream().toList());
        this.guard = new LazyValue<>(guard::get);
        this.readiness = readiness;
        this.connections = connections;
        this.observer = observer;
        this.lease = new LazyValue<>(lease::get);
        this.belonging = belonging;
        exposure = Exposure.of(settings);
    }

    void install(@Observes Filters filters) {
        filters.register(this::admit, BEFORE_QUARKUS_FILTERS);
    }

    private void admit(RoutingContext context) {
        Exchange exchange = observer.begin(context);
        connections.hold(exchange);
        try {
            exposure.requireWelcome(context.request());
            requireTls(context.request());
            readiness.require();
            if (exposure.inFleet()) {
                exchange.keepBody();
            }
            for (Door door : doors.get()) {
                if (door.claims(context.request())) {
                    onThread(exchange, () -> enter(door, exchange));
                    return;
                }
            }
            lease.get().require();
            if (exposure.inFleet() && place(context)) {
                return;
            }
        } catch (FirepitException e) {
            Problems.send(context, e);
            return;
        }
        serveHere(context);
    }

    private static void onThread(Exchange exchange, Runnable step) {
        exchange.request().pause();
        Thread.startVirtualThread(() -> {
            exchange.call().enter();
            try {
                step.run();
            } catch (RuntimeException | Error e) {
                // Otherwise the client would wait for ever for the rest.
                exchange.hangUp();
                throw e;
            }
        });
    }

    private void enter(Door door, Exchange exchange) {
        if (lease.get().holds()) {
            door.serve(exchange);
        } else {
            door.refuse(exchange, Lease.lapsed());
        }
    }

    /** Returns whether it has taken the request, to ask where it belongs. A wrong key is refused where it comes in. */
    private boolean place(RoutingContext context) {
        Optional<Predicate<TenantId>> passing = belonging.passing(context);
        Optional<TenantId> tenant = passing.flatMap(_ -> Bearer.of(context.request()))
                .flatMap(key -> guard.get().foresee(context.request(), key));
        if (tenant.isEmpty()) {
            return false;
        }
        var exchange = Exchange.of(context);
        onThread(exchange, () -> {
            try {
                if (!passing.orElseThrow().test(tenant.get())) {
                    backOnEventLoop(exchange, () -> serveHere(context));
                }
            } catch (RuntimeException | Error e) {
                FirepitException failure = Failures.explain(e);
                backOnEventLoop(exchange, () -> Problems.send(context, failure));
            }
        });
        return true;
    }

    private static void backOnEventLoop(Exchange exchange, Runnable step) {
        exchange.eventLoop().runOnContext(_ -> {
            if (!exchange.isOver()) {
                step.run();
            }
        });
    }

    private void serveHere(RoutingContext context) {
        try {
            // The raw path, so that nothing which merely normalizes to it is let through.
            if (!HealthResource.PATH.equals(context.request().path())) {
                guard.get().admit(Exchange.of(context));
            }
        } catch (FirepitException e) {
            Problems.send(context, e);
            return;
        }
        context.next();
    }

    private void requireTls(HttpServerRequest request) {
        if (tlsRequired && !request.isSSL() && !Connections.isLocal(request)) {
            throw new FirepitException(
                    ErrorCode.INVALID_REQUEST, "this server takes no plain HTTP; use https on the same port");
        }
    }
}
