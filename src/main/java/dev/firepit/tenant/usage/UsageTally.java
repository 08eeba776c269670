package dev.firepit.tenant.usage;

import static dev.firepit.base.error.ErrorCode.TOO_LARGE;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.UsageTable;
import dev.firepit.base.error.FirepitException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Adds up records of usage by group and period. */
final class UsageTally {
    private static final int MAX_TOTALS = 50_000;
    private static final double MIB_PER_GIB = 1024;

    private record GroupKey(TenantId tenant, String tenantName, Map<String, String> labels, String sandbox) {}

    private static final class Sums {
        double vcpuSeconds;
        double memoryMibSeconds;
        double diskMibSeconds;
        double storedMibSeconds;
        long sentBytes;
        long receivedBytes;
    }

    private final UsageQuery query;
    private final long from;
    private final long to;

    /** Each group's sums, by the start of their period. */
    private final Map<GroupKey, Map<Long, Sums>> groups = new HashMap<>();

    private int totals;

    UsageTally(UsageQuery query, Instant from, Instant to) {
        this.query = query;
        this.from = from.toEpochMilli();
        this.to = to.toEpochMilli();
    }

    void add(UsageTable.Row row) {
        if (!row.labels().entrySet().containsAll(query.labels().entrySet())) {
            return;
        }
        var labels = new TreeMap<>(row.labels());
        labels.keySet().retainAll(query.byLabels());
        Map<Long, Sums> periods = groups.computeIfAbsent(
                new GroupKey(row.tenant(), row.tenantName(), labels, query.bySandbox() ? row.sandbox() : ""),
                _ -> new HashMap<>());
        if (row.sentBytes() + row.receivedBytes() > 0) {
            Sums sums = sumsAt(periods, row.startedAt());
            sums.sentBytes += row.sentBytes();
            sums.receivedBytes += row.receivedBytes();
        }
        long end = Math.min(row.endedAt(), to);
        long time = Math.max(row.startedAt(), from);
        while (time < end) {
            long until = Math.min(query.period().endOf(time), end);
            double seconds = (until - time) / 1000.0;
            Sums sums = sumsAt(periods, time);
            sums.vcpuSeconds += seconds * row.cpus();
            sums.memoryMibSeconds += seconds * row.memoryMib();
            sums.diskMibSeconds += seconds * row.diskMib();
            sums.storedMibSeconds += seconds * (double) row.storedMib();
            time = until;
        }
    }

    private Sums sumsAt(Map<Long, Sums> periods, long time) {
        return periods.computeIfAbsent(Math.max(query.period().startOf(time), from), _ -> {
            if (++totals > MAX_TOTALS) {
                throw new FirepitException(
                        TOO_LARGE,
                        "the report would have over %d lines; ask for less time, longer periods or fewer groups"
                                .formatted(MAX_TOTALS));
            }
            return new Sums();
        });
    }

    /** Sorted by tenant, period, labels and sandbox. */
    UsageReport report() {
        var all = new ArrayList<UsageReport.Total>();
        groups.forEach((group, periods) -> periods.forEach((start, sums) -> all.add(new UsageReport.Total(
                group.tenantName,
                Instant.ofEpochMilli(start),
                Instant.ofEpochMilli(Math.min(query.period().endOf(start), to)),
                group.labels,
                group.sandbox.isEmpty() ? null : group.sandbox,
                sums.vcpuSeconds,
                sums.memoryMibSeconds / MIB_PER_GIB,
                sums.diskMibSeconds / MIB_PER_GIB,
                sums.storedMibSeconds / MIB_PER_GIB,
                sums.sentBytes,
                sums.receivedBytes))));
        Comparator<String> absentLast = Comparator.nullsLast(Comparator.naturalOrder());
        var order = Comparator.comparing(UsageReport.Total::tenant).thenComparing(UsageReport.Total::from);
        for (String name : query.byLabels()) {
            order = order.thenComparing(total -> total.labels().get(name), absentLast);
        }
        all.sort(order.thenComparing(UsageReport.Total::sandbox, absentLast));
        return new UsageReport(Instant.ofEpochMilli(from), Instant.ofEpochMilli(to), List.copyOf(all));
    }
}
