package dev.firepit.api;

import static dev.firepit.error.ErrorCode.UNAUTHORIZED;
import static io.vertx.core.http.HttpHeaders.AUTHORIZATION;

import dev.firepit.error.ErrorCode;
import dev.firepit.error.FirepitException;
import dev.firepit.sandbox.Readiness;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.tenant.ApiKeys;
import dev.firepit.web.Door;
import dev.firepit.web.Exchange;
import io.quarkus.arc.impl.LazyValue;
import io.quarkus.vertx.http.runtime.filters.Filters;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.enterprise.inject.Instance;
import jakarta.inject.Singleton;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Stands before every route, known or not, so that a new route can't forget to ask for the key. */
@Singleton
final class Gate {
    private static final int BEFORE_QUARKUS_FILTERS = 1000;
    private static final String BEARER = "Bearer ";

    private final ApiKeys keys;
    private final Readiness readiness;

    private final boolean tlsRequired;

    /** Made at the first request that finds the server ready, since they need the catalog open. */
    private final LazyValue<List<Door>> doors;

    Gate(ApiKeys keys, Readiness readiness, Settings settings, Instance<Door> doors) {
        this.tlsRequired = settings.flag(Setting.TLS_REQUIRED);
        this.doors = new LazyValue<>(() -> doors.stream().toList());
        this.keys = keys;
        this.readiness = readiness;
    }

    void install(@Observes Filters filters) {
        filters.register(this::admit, BEFORE_QUARKUS_FILTERS);
    }

    private void admit(RoutingContext context) {
        Exchange.begin(context);
        try {
            requireTls(context.request());
            readiness.require();
            for (Door door : doors.get()) {
                if (door.claims(context.request())) {
                    context.request().pause();
                    Thread.startVirtualThread(() -> door.serve(Exchange.of(context)));
                    return;
                }
            }
            // The raw path, so that nothing which merely normalizes to it is let through.
            if (!HealthResource.PATH.equals(context.request().path())) {
                authenticate(context.request().getHeader(AUTHORIZATION));
            }
        } catch (FirepitException e) {
            Problems.send(context, e);
            return;
        }
        context.next();
    }

    private void requireTls(HttpServerRequest request) {
        if (tlsRequired && !request.isSSL() && !isFromThisMachine(request)) {
            throw new FirepitException(
                    ErrorCode.INVALID_REQUEST, "this server takes no plain HTTP; use https on the same port");
        }
    }

    /** A server that listens on one outside address is called at that address by its own host too. */
    private static boolean isFromThisMachine(HttpServerRequest request) {
        String peer = request.remoteAddress().hostAddress();
        return InetAddress.ofLiteral(peer).isLoopbackAddress()
                || peer.equals(request.localAddress().hostAddress());
    }

    private void authenticate(@Nullable String header) {
        if (header == null || !header.regionMatches(true, 0, BEARER, 0, BEARER.length())) {
            throw new FirepitException(
                    UNAUTHORIZED, "the request has no API key; send the header 'Authorization: Bearer KEY'");
        }
        if (!keys.accepts(header.substring(BEARER.length()).strip())) {
            throw new FirepitException(
                    UNAUTHORIZED,
                    "the API key is wrong; use the server's FIREPIT_API_KEY, or the file api-key in its data folder");
        }
    }
}
