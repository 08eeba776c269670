package dev.firepit.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.build.Build;
import dev.firepit.build.Builds;
import dev.firepit.build.Order;
import dev.firepit.web.Exchange;
import jakarta.inject.Singleton;
import java.util.List;

/** E2B's builds. A template's id is its name. */
@Singleton
final class BuildRoutes {
    private static final int LINES_AT_ONCE = 500;

    private final Builds builds;

    BuildRoutes(Builds builds) {
        this.builds = builds;
    }

    void reserve(Exchange exchange) {
        Order order = BuildOptions.order(exchange.tenant(), Fields.of(exchange));
        ObjectNode reply = TemplateDocuments.identity(order.template())
                .put("buildID", BuildIds.toWire(builds.reserve(order).id()));
        Wire.send(exchange, 202, reply.set("tags", Wire.tree(order.tags())));
    }

    void start(Exchange exchange, String build) {
        builds.start(exchange.tenant(), BuildIds.fromWire(build), () -> BuildOptions.request(Fields.of(exchange)));
        Wire.send(exchange, 202, Wire.object());
    }

    void status(Exchange exchange, String id) {
        Build build = builds.get(exchange.tenant(), BuildIds.fromWire(id));
        List<Build.Line> lines = builds.log(
                exchange.tenant(),
                build.id(),
                Wire.number(exchange.request(), "logsOffset").orElse(0L),
                LINES_AT_ONCE);
        ObjectNode reply = Wire.object()
                .put("templateID", build.template())
                .put("buildID", BuildIds.toWire(build.id()))
                .put("status", TemplateDocuments.status(build));
        reply.putArray("logs");
        reply.set(
                "logEntries",
                Wire.array(lines.stream()
                        .map(line -> Wire.object()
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
        Wire.send(exchange, 200, reply);
    }
}
