package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.build.jobs.Build;
import dev.firepit.build.jobs.BuildService;
import dev.firepit.build.jobs.BuildTarget;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bFields;
import dev.firepit.http.e2b.E2bJson;
import jakarta.inject.Singleton;
import java.util.List;

/** E2B's builds. A template's id is its name. */
@Singleton
final class BuildRoutes {
    private static final int LINES_AT_ONCE = 500;

    private final BuildService builds;

    BuildRoutes(BuildService builds) {
        this.builds = builds;
    }

    void reserve(HttpExchange exchange) {
        BuildTarget target = BuildOptions.order(exchange.tenant(), E2bFields.of(exchange));
        ObjectNode reply = TemplateDocuments.identity(target.template())
                .put("buildID", BuildIds.toWire(builds.reserve(target).id()));
        E2bJson.send(exchange, 202, reply.set("tags", E2bJson.tree(target.tags())));
    }

    void start(HttpExchange exchange, String build) {
        builds.start(exchange.tenant(), BuildIds.fromWire(build), () -> BuildOptions.request(E2bFields.of(exchange)));
        E2bJson.send(exchange, 202, E2bJson.object());
    }

    void status(HttpExchange exchange, String id) {
        Build build = builds.get(exchange.tenant(), BuildIds.fromWire(id));
        List<Build.Line> lines = builds.log(
                exchange.tenant(),
                build.id(),
                E2bJson.number(exchange.request(), "logsOffset").orElse(0L),
                LINES_AT_ONCE);
        ObjectNode reply = E2bJson.object()
                .put("templateID", build.template())
                .put("buildID", BuildIds.toWire(build.id()))
                .put("status", TemplateDocuments.status(build));
        reply.putArray("logs");
        reply.set(
                "logEntries",
                E2bJson.array(lines.stream()
                        .map(line -> E2bJson.object()
                                .put("timestamp", line.time().toString())
                                .put("level", "info")
                                .put("message", line.text()))));
        if (build.failure() != null) {
            String step = switch (build.failedStep()) {
                case Build.BASE -> "base";
                case Build.FINISH -> "finalize";
                default -> String.valueOf(build.failedStep());
            };
            reply.putObject("reason").put("message", build.failure()).put("step", step);
        }
        E2bJson.send(exchange, 200, reply);
    }
}
