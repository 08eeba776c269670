package dev.firepit.api;

import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.telemetry.Call;
import dev.firepit.telemetry.Meters;
import dev.firepit.telemetry.Traces;
import dev.firepit.web.Exchange;
import dev.firepit.web.Guard;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.RoutingContext;
import jakarta.inject.Singleton;
import java.time.Duration;
import org.jboss.logging.Logger;

/** Gives each request its id and its trace, and counts and logs how it is answered. */
@Singleton
final class Observer {
    private static final Logger LOG = Logger.getLogger(Observer.class);
    private static final String ID_HEADER = "Firepit-Request-Id";

    private final Traces traces;
    private final Meters meters;
    private final boolean logs;

    Observer(Traces traces, Meters meters, Settings settings) {
        this.traces = traces;
        this.meters = meters;
        logs = settings.flag(Setting.LOG_REQUESTS);
    }

    Exchange begin(RoutingContext context) {
        long began = System.nanoTime();
        HttpServerRequest request = context.request();
        Call call = traces.begin(request.method().name(), request::getHeader);
        Exchange exchange = Exchange.begin(context, call);
        exchange.response().putHeader(ID_HEADER, call.id());
        exchange.whenAnswered(status -> {
            // The host that served it has counted it.
            if (!exchange.wasPassedOn() || exchange.refusal().isPresent()) {
                meters.answered(status);
            }
            exchange.refusal().ifPresent(meters::refused);
            exchange.whenReleased(() -> call.end(status));
            if (logs) {
                long millis = Duration.ofNanos(System.nanoTime() - began).toMillis();
                call.logging(() -> LOG.infof("%s %s %d %dms", request.method(), Guard.pathOf(request), status, millis));
            }
        });
        return exchange;
    }
}
