package dev.firepit.http.api.stream;

import dev.firepit.http.api.request.ApiJson;
import dev.firepit.http.core.HttpExchange;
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
public final class StreamEventWriter {
    public static final String MEDIA_TYPE = "application/x-ndjson";

    /** Well under the idle timeouts of common proxies. */
    public static final Duration KEEPALIVE = Duration.ofSeconds(10);

    /** How many lines of a log to read at once. */
    public static final int FOLLOW_BATCH_SIZE = 500;

    private static final Duration FOLLOW_POLL_INTERVAL = Duration.ofMillis(100);

    private StreamEventWriter() {}

    /** Sends the first event and then the source's, until the last event, a failure or a disconnect. */
    public static void send(HttpExchange exchange, StreamEvent first, Supplier<StreamEvent> source) {
        exchange.writer().begin(MEDIA_TYPE);
        boolean more = exchange.writer().write(line(first));
        var vertx = exchange.eventLoop().owner();
        long timer =
                vertx.setPeriodic(KEEPALIVE.toMillis(), _ -> exchange.writer().offer(line(StreamEvent.keepalive())));
        try {
            while (more) {
                StreamEvent event = source.get();
                more = exchange.writer().write(line(event)) && !event.ends();
            }
        } catch (RuntimeException | Error e) {
            if (!exchange.isOver()) {
                exchange.writer().write(line(StreamEvent.failed(e)));
            }
        } finally {
            vertx.cancelTimer(timer);
        }
        exchange.writer().end();
    }

    /**
     * Streams a log whose lines are numbered.
     *
     * @param after gives some of the lines after a number, and may refuse the first call
     * @param mayGrow once this is false, the lines that are left are sent and the stream ends
     */
    public static <T> void follow(
            HttpExchange exchange,
            long cursor,
            LongFunction<List<T>> after,
            ToLongFunction<T> numberOf,
            Function<T, StreamEvent> eventOf,
            BooleanSupplier mayGrow) {
        var waiting = new ArrayDeque<>(after.apply(cursor));
        var sent = new AtomicLong(cursor);
        send(exchange, StreamEvent.started(null), () -> {
            while (waiting.isEmpty()) {
                // This is checked before the read, so that the last lines aren't missed.
                boolean more = mayGrow.getAsBoolean() && !exchange.isOver();
                waiting.addAll(after.apply(sent.get()));
                if (waiting.isEmpty() && !more) {
                    return StreamEvent.end();
                }
                LockSupport.parkNanos(waiting.isEmpty() ? FOLLOW_POLL_INTERVAL.toNanos() : 0);
            }
            sent.set(numberOf.applyAsLong(waiting.getFirst()));
            return eventOf.apply(waiting.remove());
        });
    }

    private static byte[] line(StreamEvent event) {
        byte[] json = ApiJson.write(event);
        byte[] line = Arrays.copyOf(json, json.length + 1);
        line[json.length] = '\n';
        return line;
    }
}
