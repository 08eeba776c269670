package dev.firepit.base.telemetry;

import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import io.opentelemetry.api.common.Attributes;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.api.trace.TracerProvider;
import io.opentelemetry.api.trace.propagation.W3CTraceContextPropagator;
import io.opentelemetry.context.Context;
import io.opentelemetry.context.propagation.TextMapGetter;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.export.BatchSpanProcessor;
import io.opentelemetry.sdk.trace.samplers.Sampler;
import io.quarkus.runtime.annotations.RegisterForReflection;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Begins each request's trace, and sends the spans to the collector if the settings name one. */
@Singleton
// The exporter finds its sender as a service, whose file application.properties includes.
@RegisterForReflection(classNames = "io.opentelemetry.exporter.sender.jdk.internal.JdkHttpSenderProvider")
public final class Traces implements AutoCloseable {
    private static final String NAME = "firepit";
    private static final String PARENT = "traceparent";

    private final Optional<SdkTracerProvider> provider;
    private final Tracer tracer;

    Traces(Settings settings) {
        provider = collector(settings)
                .map(url -> SdkTracerProvider.builder()
                        .setResource(Resource.create(Attributes.builder()
                                .put("service.name", NAME)
                                .put("host.name", HostInfo.read("/proc/sys/kernel/hostname"))
                                .build()))
                        .setSampler(Sampler.parentBased(Sampler.traceIdRatioBased(
                                Math.min(1, settings.telemetry().tracesPercent() / 100.0))))
                        .addSpanProcessor(BatchSpanProcessor.builder(OtlpHttpSpanExporter.builder()
                                        .setEndpoint(url)
                                        .build())
                                .setScheduleDelay(Duration.ofSeconds(1))
                                .build())
                        .build());
        tracer = provider.map(sdk -> sdk.get(NAME))
                .orElseGet(() -> TracerProvider.noop().get(NAME));
    }

    /** Refuses a setting that is no collector's address. */
    public static Optional<String> collector(Settings settings) {
        Optional<String> url = settings.telemetry().tracesUrl();
        if (url.isPresent() && !url.get().matches("https?://[\\w.-]+(:\\d{1,5})?/[\\w./-]+")) {
            throw settings.refuse("traces.url", "a whole URL, such as http://collector:4318/v1/traces");
        }
        return url;
    }

    /** {@code headers} gives a request's header by its name. */
    public RequestContext begin(String method, Function<String, @Nullable String> headers) {
        Context parent = W3CTraceContextPropagator.getInstance().extract(Context.root(), headers, new Headers());
        return new RequestContext(
                tracer,
                tracer.spanBuilder(method)
                        .setParent(parent)
                        .setSpanKind(SpanKind.SERVER)
                        .setAttribute("http.request.method", method)
                        .startSpan());
    }

    @Override
    public void close() {
        provider.ifPresent(sdk -> sdk.shutdown().join(2, TimeUnit.SECONDS));
    }

    private static final class Headers implements TextMapGetter<Function<String, @Nullable String>> {
        @Override
        public Iterable<String> keys(Function<String, @Nullable String> headers) {
            return List.of(PARENT);
        }

        @Override
        public @Nullable String get(@Nullable Function<String, @Nullable String> headers, String name) {
            return headers == null ? null : headers.apply(name);
        }
    }
}
