package dev.firepit.api;

import dev.firepit.web.Exchange;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/** Sends events as lines of JSON, each as soon as it happens. */
final class EventStream {
    static final String MEDIA_TYPE = "application/x-ndjson";

    /** Well under the idle timeouts of common proxies. */
    static final Duration KEEPALIVE = Duration.ofSeconds(10);

    /** How many lines of a log to read at once. */
    static final int FOLLOW_STEP = 500;

    private static final Duration FOLLOW_PAUSE = Duration.ofMillis(100);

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
        } catch (RuntimeException | Error e) {
            if (!exchange.isOver()) {
                exchange.write(line(Event.failed(e)));
            }
        } finally {
            vertx.cancelTimer(timer);
        }
        exchange.endResponse();
    }

    /**
     * Streams a log whose lines are numbered.
     *
     * @param after gives some of the lines after a number, and may refuse the first call
     * @param mayGrow once this is false, the lines that are left are sent and the stream ends
     */
    static <T> void follow(
            Exchange exchange,
            long cursor,
            LongFunction<List<T>> after,
            ToLongFunction<T> numberOf,
            Function<T, Event> eventOf,
            BooleanSupplier mayGrow) {
        var waiting = new ArrayDeque<>(after.apply(cursor));
        var sent = new AtomicLong(cursor);
        send(exchange, Event.started(null), () -> {
            while (waiting.isEmpty()) {
                // Asked first, so that the last lines are still read.
                boolean more = mayGrow.getAsBoolean() && !exchange.isOver();
                waiting.addAll(after.apply(sent.get()));
                if (waiting.isEmpty() && !more) {
                    return Event.end();
                }
                LockSupport.parkNanos(waiting.isEmpty() ? FOLLOW_PAUSE.toNanos() : 0);
            }
            sent.set(numberOf.applyAsLong(waiting.getFirst()));
            return eventOf.apply(waiting.remove());
        });
    }

    private static byte[] line(Event event) {
        byte[] json = Json.write(event);
        byte[] line = Arrays.copyOf(json, json.length + 1);
        line[json.length] = '\n';
        return line;
    }
}
