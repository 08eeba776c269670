package dev.firepit.e2b;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.catalog.Page;
import dev.firepit.egress.EgressLog;
import dev.firepit.error.FirepitException;
import dev.firepit.guest.ProcessInfo;
import dev.firepit.peer.Forwarding;
import dev.firepit.sandbox.Access;
import dev.firepit.sandbox.Metrics;
import dev.firepit.sandbox.Networks;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.Sandboxes;
import dev.firepit.tenant.Scope;
import dev.firepit.web.Exchange;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** A sandbox's metrics, and its logs: its creation, the commands that its agent remembers, and what it was refused. */
@Singleton
final class Observations {
    private static final int LONGEST_COMMAND = 1000;

    private record Entry(Instant time, String level, String logger, String message) {}

    private final Sandboxes sandboxes;
    private final Metrics metrics;
    private final Networks networks;
    private final Forwarding forwarding;

    Observations(Sandboxes sandboxes, Metrics metrics, Networks networks, Forwarding forwarding) {
        this.forwarding = forwarding;
        this.sandboxes = sandboxes;
        this.metrics = metrics;
        this.networks = networks;
    }

    void metrics(Exchange exchange, SandboxId id) {
        long start = Wire.number(exchange.request(), "start").orElse(0L);
        long end = Wire.number(exchange.request(), "end").orElse(Long.MAX_VALUE);
        Wire.send(exchange, 200, Wire.array(readings(id).filter(reading -> {
            long second = reading.path("timestampUnix").asLong();
            return start <= second && second <= end;
        })));
    }

    void latestMetrics(Exchange exchange) {
        ObjectNode all = Wire.object();
        ObjectNode latest = all.putObject("sandboxes");
        Forwarding.Parts parts = forwarding.parts(exchange);
        for (String id : String.join(",", Wire.queries(exchange.request(), "sandbox_ids"))
                .split(",", -1)) {
            var sandbox = new SandboxId(exchange.tenant(), id);
            if (networks.exists(sandbox) && parts.isHere(sandboxes.get(sandbox))) {
                readings(sandbox).forEach(reading -> latest.set(id, reading));
            }
        }
        parts.ofOthers().forEach(part -> part.path("sandboxes").forEachEntry(latest::set));
        Wire.send(exchange, 200, all);
    }

    private Stream<ObjectNode> readings(SandboxId id) {
        int cpus = sandboxes.get(id).size().cpus();
        return metrics.of(id).stream()
                .map(reading -> Wire.object()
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

    void logs(Exchange exchange, SandboxId id) {
        List<Entry> entries = entries(exchange, id, "start");
        ObjectNode reply = Wire.object();
        reply.set("logEntries", Wire.array(entries.stream().map(Observations::structured)));
        reply.set(
                "logs",
                Wire.array(entries.stream()
                        .map(entry -> Wire.object()
                                .put("timestamp", entry.time.toString())
                                .put(
                                        "line",
                                        Wire.object()
                                                .put("timestamp", entry.time.toString())
                                                .put("level", entry.level)
                                                .put("logger", entry.logger)
                                                .put("message", entry.message)
                                                .toString()))));
        Wire.send(exchange, 200, reply);
    }

    void logEntries(Exchange exchange, SandboxId id) {
        for (String option : List.of("direction", "level", "search")) {
            if (Wire.query(exchange.request(), option)
                    .filter(value -> !value.equals("forward"))
                    .isPresent()) {
                throw FirepitException.invalid(option, "Firepit doesn't support this option; leave it out");
            }
        }
        Wire.send(
                exchange,
                200,
                Wire.object()
                        .set(
                                "logs",
                                Wire.array(
                                        entries(exchange, id, "cursor").stream().map(Observations::structured))));
    }

    private List<Entry> entries(Exchange exchange, SandboxId id, String fromParameter) {
        Sandbox sandbox = sandboxes.get(id);
        var entries = new ArrayList<Entry>();
        entries.add(new Entry(sandbox.createdAt(), "info", "sandbox", "Sandbox created from " + sandbox.template()));
        // Commands may hold credentials, and a key that only reads sees nothing inside a guest.
        if (sandbox.state() == SandboxState.RUNNING && exchange.caller().has(Scope.USE)) {
            try (Access access = sandboxes.open(id, false)) {
                access.guest().processes().list().forEach(process -> entries.add(entryOf(process)));
            }
        }
        networks.log(id, 0, Page.MOST_ITEMS, line -> line.reason() != null).stream()
                .map(EgressLog.Numbered::line)
                .forEach(line -> entries.add(
                        new Entry(Instant.ofEpochMilli(line.time()), "warn", "network", "Refused: " + line.detail())));
        long from = Wire.number(exchange.request(), fromParameter).orElse(0L);
        return entries.stream()
                .filter(entry -> entry.time.toEpochMilli() >= from)
                .sorted(Comparator.comparing(Entry::time))
                .limit(Math.max(0, Wire.number(exchange.request(), "limit").orElse(1000L)))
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
        ObjectNode structured = Wire.object()
                .put("timestamp", entry.time.toString())
                .put("level", entry.level)
                .put("message", entry.message);
        structured.putObject("fields").put("logger", entry.logger);
        return structured;
    }
}
