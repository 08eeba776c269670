package dev.firepit.http;

import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.base.telemetry.Traces;
import dev.firepit.http.core.Authenticator;
import dev.firepit.http.core.HttpExchange;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import java.time.Duration;
import org.jboss.logging.Logger;

/** Gives each request its id and its trace, and counts and logs its response. */
@Singleton
final class RequestTracer {
    private static final Logger LOG = Logger.getLogger(RequestTracer.class);
    private static final String ID_HEADER = "Firepit-Request-Id";

    private final Traces traces;
    private final Meters meters;
    private final boolean logsRequests;

    RequestTracer(Traces traces, Meters meters, Settings settings) {
        this.traces = traces;
        this.meters = meters;
        logsRequests = settings.telemetry().logRequests();
    }

    HttpExchange begin(RoutingContext context) {
        long began = System.nanoTime();
        HttpServerRequest request = context.request();
        RequestContext call = traces.begin(request.method().name(), request::getHeader);
        HttpExchange exchange = HttpExchange.begin(context, call);
        exchange.response().putHeader(ID_HEADER, call.id());
        exchange.whenAnswered(status -> {
            // A forwarded request is counted by the host that served it.
            if (!exchange.forwarding().wasForwarded() || exchange.refusal().isPresent()) {
                meters.recordRequest(status);
            }
            exchange.refusal().ifPresent(meters::recordRefusal);
            exchange.whenReleased(() -> call.end(status));
            if (logsRequests) {
                long millis = Duration.ofNanos(System.nanoTime() - began).toMillis();
                call.runWithLogFields(() -> LOG.infof(
                        "%s %s %d %dms", request.method(), Authenticator.loggablePath(request), status, millis));
            }
        });
        return exchange;
    }
}
