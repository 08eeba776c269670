package dev.firepit.tenant.usage;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What was used between two times. {@code to} is never in the future. */
public record UsageReport(Instant from, Instant to, List<Total> totals) {
    /**
     * What one group used in one period.
     *
     * @param labels the group's values of the labels that divide the report, less those that it lacks
     * @param sandbox absent unless the report is divided by sandbox, and for what belongs to the tenant alone
     */
    public record Total(
            String tenant,
            Instant from,
            Instant to,
            Map<String, String> labels,
            @Nullable String sandbox,
            double vcpuSeconds,
            double memoryGibSeconds,
            double diskGibSeconds,
            double storageGibSeconds,
            long sentBytes,
            long receivedBytes) {}
}
