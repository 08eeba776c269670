package dev.firepit.http.e2b.control;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.http.core.HttpExchange;
import dev.firepit.http.e2b.E2bJson;
import dev.firepit.http.peer.RequestForwarder;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.lifecycle.NetworkService;
import dev.firepit.sandbox.lifecycle.SandboxAccess;
import dev.firepit.sandbox.lifecycle.SandboxService;
import dev.firepit.sandbox.upkeep.MetricsSampler;
import dev.firepit.tenant.Scope;
import dev.firepit.vm.agent.ProcessInfo;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A sandbox's metrics, and its logs: its creation, the commands that its agent remembers, and what it was refused. */
@Singleton
final class MetricsAndLogRoutes {
    private static final int LONGEST_COMMAND = 1000;

    private record Entry(Instant time, String level, String logger, String message) {}

    private final SandboxService sandboxes;
    private final MetricsSampler metrics;
    private final NetworkService networks;
    private final RequestForwarder forwarder;

    MetricsAndLogRoutes(
            SandboxService sandboxes, MetricsSampler metrics, NetworkService networks, RequestForwarder forwarder) {
        this.forwarder = forwarder;
        this.sandboxes = sandboxes;
        this.metrics = metrics;
        this.networks = networks;
    }

    void metrics(HttpExchange exchange, SandboxId id) {
        long start = E2bJson.number(exchange.request(), "start").orElse(0L);
        long end = E2bJson.number(exchange.request(), "end").orElse(Long.MAX_VALUE);
        E2bJson.send(exchange, 200, E2bJson.array(readings(id).filter(reading -> {
            long second = reading.path("timestampUnix").asLong();
            return start <= second && second <= end;
        })));
    }

    void latestMetrics(HttpExchange exchange) {
        ObjectNode all = E2bJson.object();
        ObjectNode latest = all.putObject("sandboxes");
        RequestForwarder.Parts parts = forwarder.parts(exchange);
        for (String id : String.join(",", E2bJson.queries(exchange.request(), "sandbox_ids"))
                .split(",", -1)) {
            var sandbox = new SandboxId(exchange.tenant(), id);
            if (networks.exists(sandbox) && parts.isHere(sandboxes.get(sandbox))) {
                readings(sandbox).forEach(reading -> latest.set(id, reading));
            }
        }
        parts.ofOthers().forEach(part -> part.path("sandboxes").forEachEntry(latest::set));
        E2bJson.send(exchange, 200, all);
    }

    private Stream<ObjectNode> readings(SandboxId id) {
        int cpus = sandboxes.get(id).size().cpus();
        return metrics.of(id).stream()
                .map(reading -> E2bJson.object()
                        .put("timestamp", reading.time().toString())
                        .put("timestampUnix", reading.time().getEpochSecond())
                        .put("cpuCount", cpus)
                        .put("cpuUsedPct", reading.cpuPercent())
                        .put("memUsed", reading.guest().memoryUsedBytes())
                        .put("memTotal", reading.guest().memoryTotalBytes())
                        .put("memCache", reading.guest().memoryCachedBytes())
                        .put("diskUsed", reading.guest().diskUsedBytes())
                        .put("diskTotal", reading.guest().diskTotalBytes()));
    }

    void logs(HttpExchange exchange, SandboxId id) {
        List<Entry> entries = entries(exchange, id, "start");
        ObjectNode reply = E2bJson.object();
        reply.set("logEntries", E2bJson.array(entries.stream().map(MetricsAndLogRoutes::structured)));
        reply.set(
                "logs",
                E2bJson.array(entries.stream()
                        .map(entry -> E2bJson.object()
                                .put("timestamp", entry.time.toString())
                                .put(
                                        "line",
                                        E2bJson.object()
                                                .put("timestamp", entry.time.toString())
                                                .put("level", entry.level)
                                                .put("logger", entry.logger)
                                                .put("message", entry.message)
                                                .toString()))));
        E2bJson.send(exchange, 200, reply);
    }

    void logEntries(HttpExchange exchange, SandboxId id) {
        for (String option : List.of("direction", "level", "search")) {
            if (E2bJson.query(exchange.request(), option)
                    .filter(value -> !value.equals("forward"))
                    .isPresent()) {
                throw FirepitException.invalid(option, "Firepit doesn't support this option; leave it out");
            }
        }
        E2bJson.send(
                exchange,
                200,
                E2bJson.object()
                        .set(
                                "logs",
                                E2bJson.array(entries(exchange, id, "cursor").stream()
                                        .map(MetricsAndLogRoutes::structured))));
    }

    private List<Entry> entries(HttpExchange exchange, SandboxId id, String fromParameter) {
        Sandbox sandbox = sandboxes.get(id);
        var entries = new ArrayList<Entry>();
        entries.add(new Entry(sandbox.createdAt(), "info", "sandbox", "Sandbox created from " + sandbox.template()));
        // Commands may hold credentials, and a key that only reads sees nothing inside a guest.
        if (sandbox.state() == SandboxState.RUNNING && exchange.caller().has(Scope.USE)) {
            try (SandboxAccess access = sandboxes.open(id, false)) {
                access.guest().processes().list().forEach(process -> entries.add(entryOf(process)));
            }
        }
        networks.log(id, 0, Page.MOST_ITEMS, line -> line.reason() != null).stream()
                .map(EgressLog.Numbered::line)
                .forEach(line -> entries.add(
                        new Entry(Instant.ofEpochMilli(line.time()), "warn", "network", "Refused: " + line.detail())));
        long from = E2bJson.number(exchange.request(), fromParameter).orElse(0L);
        return entries.stream()
                .filter(entry -> entry.time.toEpochMilli() >= from)
                .sorted(Comparator.comparing(Entry::time))
                .limit(Math.max(0, E2bJson.number(exchange.request(), "limit").orElse(1000L)))
                .toList();
    }

    private static Entry entryOf(ProcessInfo process) {
        String command = String.join(" ", process.argv());
        String end = process.exit()
                .map(exit -> "; it exited with " + exit.exitCode())
                .orElse("");
        String message = "Process %d started as %s: %s%s"
                .formatted(
                        process.pid(),
                        process.user(),
                        command.substring(0, Math.min(command.length(), LONGEST_COMMAND)),
                        end);
        return new Entry(Instant.ofEpochMilli(process.startedAt().toEpochMilli()), "info", "process", message);
    }

    private static ObjectNode structured(Entry entry) {
        ObjectNode structured = E2bJson.object()
                .put("timestamp", entry.time.toString())
                .put("level", entry.level)
                .put("message", entry.message);
        structured.putObject("fields").put("logger", entry.logger);
        return structured;
    }
}
