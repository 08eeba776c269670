package dev.firepit.http.api.sandbox;

import dev.firepit.http.api.request.RequiresScope;
import dev.firepit.http.core.CurrentCaller;
import dev.firepit.sandbox.upkeep.MetricsSampler;
import dev.firepit.tenant.Scope;
import dev.firepit.vm.agent.GuestStats;
import io.quarkus.runtime.annotations.RegisterForReflection;
import io.smallrye.common.annotation.RunOnVirtualThread;
import jakarta.ws.rs.GET;
import jakarta.ws.rs.Path;
import jakarta.ws.rs.PathParam;
import java.time.Instant;
import java.util.List;
import org.eclipse.microprofile.openapi.annotations.Operation;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.eclipse.microprofile.openapi.annotations.tags.Tag;

/** The route that lists a sandbox's recent use of CPU, memory and disk. */
@Path("/api/v1/sandboxes/{id}/metrics")
@Tag(name = "Sandboxes")
@RunOnVirtualThread
@RegisterForReflection
public final class MetricsResource {
    private final MetricsSampler metrics;
    private final CurrentCaller caller;

    MetricsResource(MetricsSampler metrics, CurrentCaller caller) {
        this.metrics = metrics;
        this.caller = caller;
    }

    @RegisterForReflection
    public record Metric(
            Instant time,
            double cpuPercent,
            long memoryUsedBytes,
            long memoryCachedBytes,
            long memoryTotalBytes,
            long diskUsedBytes,
            long diskTotalBytes) {
        static Metric of(MetricsSampler.Reading reading) {
            GuestStats guest = reading.guest();
            return new Metric(
                    reading.time(),
                    reading.cpuPercent(),
                    guest.memoryUsedBytes(),
                    guest.memoryCachedBytes(),
                    guest.memoryTotalBytes(),
                    guest.diskUsedBytes(),
                    guest.diskTotalBytes());
        }
    }

    @RegisterForReflection
    public record MetricList(@Schema(required = true) List<Metric> items) {}

    @GET
    @RequiresScope(Scope.READ)
    @Operation(operationId = "listMetrics", summary = "List recent readings of CPU, memory and disk, oldest first")
    public MetricList list(@PathParam("id") String id) {
        return new MetricList(
                metrics.of(caller.sandbox(id)).stream().map(Metric::of).toList());
    }
}
