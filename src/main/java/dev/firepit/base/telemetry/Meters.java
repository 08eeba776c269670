package dev.firepit.base.telemetry;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.ErrorCode;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** The host's metrics. No label names a tenant or a sandbox, so the number of time series is bounded. */
@Singleton
public final class Meters {
    private static final List<Long> BUCKET_MILLIS =
            List.of(1L, 2L, 5L, 10L, 25L, 50L, 100L, 250L, 500L, 1000L, 2500L, 10_000L, 60_000L);

    /** The steps of a create. A resume or a fork that waits to start its VM also counts in {@code QUEUE}. */
    public enum Phase {
        QUOTA,
        TEMPLATE,
        QUEUE,
        WAKE,
        RESTORE,
        START,
        RESET,
        COMMIT;
    }

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<Phase, Timer> phases = new EnumMap<>(Phase.class);
    private final Timer creates = timer("firepit.create", "Creates that succeeded, from the check to the commit");

    public Meters() {
        for (Phase phase : Phase.values()) {
            phases.put(phase, timer("firepit.create.phase", "The steps of a create", "phase", nameOf(phase)));
        }
        // Prometheus sees no rise in a series that first appears above zero.
        Stream.of(true, false).forEach(this::poolTakes);
        Stream.of("disk", "memory", "quota")
                .forEach(cause -> registry.counter("firepit.pressure.pauses", "cause", cause));
        registry.counter("firepit.audit.lost.lines");
        registry.counter("firepit.history.lost.lines");
    }

    private Timer timer(String name, String description, String... labels) {
        return Timer.builder(name)
                .description(description)
                .tags(labels)
                .serviceLevelObjectives(
                        BUCKET_MILLIS.stream().map(Duration::ofMillis).toArray(Duration[]::new))
                .register(registry);
    }

    /** Times a step, and makes it a span of the request's trace. */
    public <T> T time(Phase phase, Supplier<T> step) {
        long began = System.nanoTime();
        try {
            return RequestContext.inSpan(nameOf(phase), step);
        } finally {
            requireNonNull(phases.get(phase)).record(System.nanoTime() - began, TimeUnit.NANOSECONDS);
        }
    }

    public void run(Phase phase, Runnable step) {
        time(phase, () -> {
            step.run();
            return true;
        });
    }

    public void recordCreate(Duration taken) {
        creates.record(taken);
    }

    public void recordPoolTake(boolean hit) {
        poolTakes(hit).increment();
    }

    public long poolHits() {
        return (long) poolTakes(true).count();
    }

    private Counter poolTakes(boolean hit) {
        return registry.counter("firepit.pool.takes", "result", hit ? "hit" : "miss");
    }

    public void recordEgressDecision(String decision, long sentBytes, long receivedBytes) {
        registry.counter("firepit.egress.decisions", "decision", decision).increment();
        registry.counter("firepit.egress.bytes", "direction", "sent").increment((double) sentBytes);
        registry.counter("firepit.egress.bytes", "direction", "received").increment((double) receivedBytes);
    }

    /** Counts a request. The status is 0 if the client disconnected first. */
    public void recordRequest(int status) {
        registry.counter("firepit.requests", "status", String.valueOf(status)).increment();
    }

    public void recordRefusal(ErrorCode code) {
        registry.counter("firepit.refusals", "code", code.wireName()).increment();
    }

    public void recordPressurePause(String cause) {
        registry.counter("firepit.pressure.pauses", "cause", cause).increment();
    }

    public void recordBucketUpload(long bytes) {
        registry.counter("firepit.bucket.sent.bytes").increment((double) bytes);
    }

    public void recordBucketDownload(long bytes) {
        registry.counter("firepit.bucket.fetched.bytes").increment((double) bytes);
    }

    public void recordWebhookAttempt(boolean delivered) {
        registry.counter("firepit.webhook.attempts", "result", delivered ? "delivered" : "failed")
                .increment();
    }

    public void recordLostHistoryLine() {
        registry.counter("firepit.history.lost.lines").increment();
    }

    public void recordLostAuditLine() {
        registry.counter("firepit.audit.lost.lines").increment();
    }

    /** The reading is taken at each scrape. The labels alternate between names and values. */
    public void gauge(String name, String description, DoubleSupplier reading, String... labels) {
        Gauge.builder(name, reading::getAsDouble)
                .description(description)
                .tags(labels)
                .register(registry);
    }

    /** In Prometheus's text format. */
    public String scrape() {
        return registry.scrape();
    }

    private static String nameOf(Phase phase) {
        return phase.name().toLowerCase(Locale.ROOT);
    }
}
