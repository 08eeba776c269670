package dev.firepit.tenant.usage;

import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * What a report of usage covers, and how it is divided.
 *
 * @param from by default the start of the month in which the report ends
 * @param to exclusive, and by default now
 * @param labels only the usage of sandboxes that had all of these at the time
 * @param byLabels the names of the labels whose values divide it
 */
public record UsageQuery(
        Optional<Instant> from,
        Optional<Instant> to,
        UsagePeriod period,
        Map<String, String> labels,
        List<String> byLabels,
        boolean bySandbox) {}
