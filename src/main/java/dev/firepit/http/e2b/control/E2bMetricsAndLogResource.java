package dev.firepit.http.e2b.control;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.http.core.CurrentCaller;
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
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import io.vertx.core.http.HttpServerRequest;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * E2B's routes for a sandbox's metrics and logs. The logs hold its creation, the commands that its agent remembers, and
 * its refused connections.
 */
@Path("/sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class E2bMetricsAndLogResource {
    private static final int MAX_COMMAND_LENGTH = 1000;

    private record Entry(Instant time, String level, String logger, String message) {
        LogEntry structured() {
            return new LogEntry(time, level, message, Map.of("logger", logger));
        }

        LogLine asLine() {
            return new LogLine(
                    time,
                    E2bJson.object()
                            .put("timestamp", time.toString())
                            .put("level", level)
                            .put("logger", logger)
                            .put("message", message)
                            .toString());
        }
    }

    private final SandboxService sandboxes;
    private final MetricsSampler metrics;
    private final NetworkService networks;
    private final RequestForwarder forwarder;
    private final CurrentCaller caller;

    E2bMetricsAndLogResource(
            SandboxService sandboxes,
            MetricsSampler metrics,
            NetworkService networks,
            RequestForwarder forwarder,
            CurrentCaller caller) {
        this.caller = caller;
        this.forwarder = forwarder;
        this.sandboxes = sandboxes;
        this.metrics = metrics;
        this.networks = networks;
    }

    @RegisterForReflection
    public record Metric(
            Instant timestamp,
            long timestampUnix,
            int cpuCount,
            double cpuUsedPct,
            long memUsed,
            long memTotal,
            long memCache,
            long diskUsed,
            long diskTotal) {}

    /** Each value is a {@link Metric}, or another host's JSON of one. */
    @RegisterForReflection
    public record LatestMetrics(Map<String, Object> sandboxes) {}

    @RegisterForReflection
    public record LogEntry(Instant timestamp, String level, String message, Map<String, String> fields) {}

    @RegisterForReflection
    public record LogLine(Instant timestamp, String line) {}

    @RegisterForReflection
    public record Logs(List<LogEntry> logEntries, List<LogLine> logs) {}

    @RegisterForReflection
    public record LogsV2(List<LogEntry> logs) {}

    @GET
    @Path("{id}/metrics")
    @E2bOperation(E2bOperation.SANDBOX + "/metrics")
    public List<Metric> metrics(@PathParam("id") String id) {
        HttpServerRequest request = caller.exchange().request();
        long start = E2bJson.number(request, "start").orElse(0L);
        long end = E2bJson.number(request, "end").orElse(Long.MAX_VALUE);
        return readings(new SandboxId(caller.tenant(), id))
                .filter(metric -> start <= metric.timestampUnix && metric.timestampUnix <= end)
                .toList();
    }

    @GET
    @Path("metrics")
    @E2bOperation("/sandboxes/metrics")
    public LatestMetrics latestMetrics() {
        HttpExchange exchange = caller.exchange();
        var latest = new LinkedHashMap<String, Object>();
        RequestForwarder.FanOut fanOut = forwarder.fanOut(exchange);
        for (String id : String.join(",", E2bJson.queries(exchange.request(), "sandbox_ids"))
                .split(",", -1)) {
            var sandbox = new SandboxId(exchange.tenant(), id);
            if (networks.exists(sandbox) && fanOut.isHere(sandboxes.get(sandbox))) {
                readings(sandbox).forEach(reading -> latest.put(id, reading));
            }
        }
        fanOut.askOtherHosts().forEach(part -> part.path("sandboxes").forEachEntry(latest::put));
        return new LatestMetrics(latest);
    }

    private Stream<Metric> readings(SandboxId id) {
        int cpus = sandboxes.get(id).size().cpus();
        return metrics.of(id).stream()
                .map(reading -> new Metric(
                        reading.time(),
                        reading.time().getEpochSecond(),
                        cpus,
                        reading.cpuPercent(),
                        reading.guest().memoryUsedBytes(),
                        reading.guest().memoryTotalBytes(),
                        reading.guest().memoryCachedBytes(),
                        reading.guest().diskUsedBytes(),
                        reading.guest().diskTotalBytes()));
    }

    @GET
    @Path("{id}/logs")
    @E2bOperation(E2bOperation.SANDBOX + "/logs")
    public Logs logs(@PathParam("id") String id) {
        List<Entry> entries = entries(id, "start");
        return new Logs(
                entries.stream().map(Entry::structured).toList(),
                entries.stream().map(Entry::asLine).toList());
    }

    LogsV2 logsV2(String id) {
        HttpExchange exchange = caller.exchange();
        for (String option : List.of("direction", "level", "search")) {
            if (E2bJson.query(exchange.request(), option)
                    .filter(value -> !value.equals("forward"))
                    .isPresent()) {
                throw FirepitException.invalid(option, "Firepit doesn't support this option; leave it out");
            }
        }
        return new LogsV2(entries(id, "cursor").stream().map(Entry::structured).toList());
    }

    private List<Entry> entries(String sandboxId, String fromParameter) {
        HttpExchange exchange = caller.exchange();
        var id = new SandboxId(exchange.tenant(), sandboxId);
        Sandbox sandbox = sandboxes.get(id);
        var entries = new ArrayList<Entry>();
        entries.add(new Entry(sandbox.createdAt(), "info", "sandbox", "Sandbox created from " + sandbox.template()));
        // Commands may hold credentials, and a key that only reads sees nothing inside a guest.
        if (sandbox.state() == SandboxState.RUNNING && exchange.caller().has(Scope.USE)) {
            try (SandboxAccess access = sandboxes.open(id, false)) {
                access.guest().processes().list().forEach(process -> entries.add(entryOf(process)));
            }
        }
        networks.log(id, 0, Page.MAX_ITEMS, line -> line.reason() != null).stream()
                .map(EgressLog.NumberedEntry::line)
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
                        command.substring(0, Math.min(command.length(), MAX_COMMAND_LENGTH)),
                        end);
        return new Entry(Instant.ofEpochMilli(process.startedAt().toEpochMilli()), "info", "process", message);
    }
}
