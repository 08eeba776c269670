package dev.firepit.api;

import dev.firepit.web.Exchange;
import java.time.Duration;
import java.util.Arrays;
import java.util.function.Supplier;

/** Sends events as lines of JSON, each as soon as it happens. */
final class EventStream {
    static final String MEDIA_TYPE = "application/x-ndjson";

    /** Well under the idle timeouts of common proxies. */
    static final Duration KEEPALIVE = Duration.ofSeconds(10);

    private EventStream() {}

    /** Sends the first event and then the source's, until the last, a failure, or the client's going. */
    static void send(Exchange exchange, Event first, Supplier<Event> source) {
        exchange.beginResponse(MEDIA_TYPE);
        boolean more = exchange.write(line(first));
        var vertx = exchange.eventLoop().owner();
        long timer = vertx.setPeriodic(KEEPALIVE.toMillis(), _ -> exchange.offer(line(Event.keepalive())));
        try {
            while (more) {
                Event event = source.get();
                more = exchange.write(line(event)) && !event.ends();
            }
        } catch (RuntimeException e) {
            if (!exchange.isOver()) {
                exchange.write(line(Event.failed(e)));
            }
        } finally {
            vertx.cancelTimer(timer);
        }
        exchange.endResponse();
    }

    private static byte[] line(Event event) {
        byte[] json = Json.write(event);
        byte[] line = Arrays.copyOf(json, json.length + 1);
        line[json.length] = '\n';
        return line;
    }
}
