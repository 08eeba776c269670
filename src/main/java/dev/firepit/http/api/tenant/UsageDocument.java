package dev.firepit.http.api.tenant;

import dev.firepit.tenant.usage.UsageReport;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A report of what tenants have used. */
@Schema(
        name = "UsageReport",
        requiredProperties = {"from", "to", "items"})
@RegisterForReflection
public record UsageDocument(
        @Schema(description = "Later than was asked for, if older usage is no longer kept.")
        Instant from,

        @Schema(description = "Exclusive, and never in the future.")
        Instant to,

        List<UsageLine> items) {
    /** What one group used in one period. */
    @Schema(
            requiredProperties = {
                "tenant",
                "from",
                "to",
                "labels",
                "vcpuSeconds",
                "memoryGibSeconds",
                "diskGibSeconds",
                "storageGibSeconds",
                "egressSentBytes",
                "egressReceivedBytes"
            })
    @RegisterForReflection
    public record UsageLine(
            String tenant,
            Instant from,
            Instant to,

            @Schema(description = "Those named by byLabel that the sandboxes had at the time.")
            Map<String, String> labels,

            @Schema(description = "With bySandbox, unless the line is the tenant's own.") @Nullable
            String sandbox,

            @Schema(description = "Sandboxes' vCPUs, while they are running.")
            BigDecimal vcpuSeconds,

            @Schema(description = "The size of their memory, while they are running or paused.")
            BigDecimal memoryGibSeconds,

            @Schema(description = "The size of their disks, in any state.")
            BigDecimal diskGibSeconds,

            @Schema(description = "All that the tenant really stores. It has no labels.")
            BigDecimal storageGibSeconds,

            long egressSentBytes,
            long egressReceivedBytes) {
        static UsageLine of(UsageReport.Total total) {
            return new UsageLine(
                    total.tenant(),
                    total.from(),
                    total.to(),
                    total.labels(),
                    total.sandbox(),
                    rounded(total.vcpuSeconds()),
                    rounded(total.memoryGibSeconds()),
                    rounded(total.diskGibSeconds()),
                    rounded(total.storageGibSeconds()),
                    total.sentBytes(),
                    total.receivedBytes());
        }

        private static BigDecimal rounded(double value) {
            return BigDecimal.valueOf(value).setScale(3, RoundingMode.HALF_EVEN);
        }
    }

    static UsageDocument of(UsageReport report) {
        return new UsageDocument(
                report.from(),
                report.to(),
                report.totals().stream().map(UsageLine::of).toList());
    }
}
