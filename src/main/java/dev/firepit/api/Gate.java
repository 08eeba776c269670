package dev.firepit.api;

import static dev.firepit.error.ErrorCode.UNAUTHORIZED;
import static io.vertx.core.http.HttpHeaders.AUTHORIZATION;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.sandbox.Readiness;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.web.Connections;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import dev.firepit.web.Guard;
import io.quarkus.arc.impl.LazyValue;
import io.quarkus.vertx.http.runtime.filters.Filters;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.util.List;

/** Stands before every route, known or not, so that a new route can't forget to ask for the key. */
@Singleton
final class Gate {
    private static final int BEFORE_QUARKUS_FILTERS = 1000;
    private static final String BEARER = "Bearer ";

    private final Readiness readiness;
    private final Connections connections;
    private final Observer observer;
    private final boolean tlsRequired;

    /** Made at the first request that finds the server ready, since they need the catalog open. */
    private final LazyValue<List<Door>> doors;

    private final LazyValue<Guard> guard;

    Gate(
            Readiness readiness,
            Connections connections,
            Observer observer,
            Settings settings,
            Instance<Door> doors,
            Instance<Guard> guard) {
        this.tlsRequired = settings.flag(Setting.TLS_REQUIRED);
        this.doors = new LazyValue<>(() -> doors.stream().toList());
        this.guard = new LazyValue<>(guard::get);
        this.readiness = readiness;
        this.connections = connections;
        this.observer = observer;
    }

    void install(@Observes Filters filters) {
        filters.register(this::admit, BEFORE_QUARKUS_FILTERS);
    }

    private void admit(RoutingContext context) {
        Exchange exchange = observer.begin(context);
        connections.hold(exchange);
        try {
            requireTls(context.request());
            readiness.require();
            for (Door door : doors.get()) {
                if (door.claims(context.request())) {
                    context.request().pause();
                    Thread.startVirtualThread(() -> {
                        exchange.call().enter();
                        door.serve(exchange);
                    });
                    return;
                }
            }
            // The raw path, so that nothing which merely normalizes to it is let through.
            if (!HealthResource.PATH.equals(context.request().path())) {
                authenticate(exchange);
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

    private void authenticate(Exchange exchange) {
        String header = exchange.request().getHeader(AUTHORIZATION);
        if (header == null || !header.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            throw new FirepitException(
                    UNAUTHORIZED, "the request has no API key; send the header 'Authorization: Bearer KEY'");
        }
        guard.get()
                .admit(
                        exchange,
                        header.substring(BEARER.length()).strip(),
                        "use one from `firepit key create`, the server's FIREPIT_API_KEY, or the file api-key in its data folder");
    }
}
