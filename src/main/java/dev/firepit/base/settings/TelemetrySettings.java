package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import java.util.Optional;

/** The server's log and its traces. */
@Description("Logs and traces")
@ConfigMapping(prefix = "firepit")
public interface TelemetrySettings {
    @Description("Whether to write the server's log as one JSON object on each line.")
    @WithName("log.json")
    @WithDefault("false")
    boolean logJson();

    @Description("Whether to log each request when it is answered.")
    @WithName("log.requests")
    @WithDefault("false")
    boolean logRequests();

    @Description("Where to send traces, using OTLP over HTTP, such as `http://collector:4318/v1/traces`.")
    @WithName("traces.url")
    Optional<String> tracesUrl();

    @Description("The percentage of requests without a `traceparent` header that are traced.")
    @WithName("traces.percent")
    @WithDefault("100")
    int tracesPercent();
}
