package dev.firepit.app.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.ReleaseVersion;
import dev.firepit.base.host.StoredJson;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** The measures of one run, as a table or as JSON. */
public final class BenchReport {
    private static final int[] PERCENTILES = {10, 50, 90, 99};

    private record Row(String key, String title, Samples samples, List<BenchTarget> targets) {}

    private final String vmm;
    private final int rounds;
    private final List<Row> rows = new ArrayList<>();

    BenchReport(String vmm, int rounds) {
        this.vmm = vmm;
        this.rounds = rounds;
    }

    /** {@code key} is the JSON name, which ends in the unit. */
    Samples add(String key, String title, BenchTarget... targets) {
        rows.add(new Row(key, title, new Samples(), List.of(targets)));
        return rows.getLast().samples;
    }

    int size() {
        return rows.size();
    }

    /** Drops the readings so far of this row and the later ones. */
    void clearFrom(int first) {
        rows.subList(first, rows.size()).forEach(row -> row.samples.clear());
    }

    public String json() {
        ObjectNode root = StoredJson.MAPPER.createObjectNode();
        root.putObject("host")
                .put("cpu", HostInfo.cpuName())
                .put("cpus", HostInfo.cpus())
                .put("memoryMib", HostInfo.totalMemoryMib())
                .put("kernel", System.getProperty("os.version"))
                .put("vmm", vmm)
                .put("build", ReleaseVersion.build());
        root.put("rounds", rounds);
        for (Row row : rows) {
            ObjectNode figures = root.putObject(row.key);
            for (int percent : PERCENTILES) {
                figures.put("p" + percent, rounded(row.samples.percentile(percent)));
            }
            figures.put("readings", row.samples.count());
            row.targets.stream()
                    .filter(target -> target.baseline().isPresent())
                    .findFirst()
                    .ifPresent(target -> figures.put("ratio", rounded(target.ratio(row.samples)))
                            .put("targetRatio", target.bound()));
            for (BenchTarget target : row.targets) {
                ObjectNode entry = figures.withArrayProperty("targets")
                        .addObject()
                        .put("percentile", target.percentile())
                        .put(target.isMinimum() ? "least" : "most", target.bound())
                        .put("met", target.isMetBy(row.samples));
                if (target.baseline().isPresent()) {
                    entry.put("of", target.baselineName())
                            .put("plus", target.slack())
                            .put("ratio", rounded(target.ratio(row.samples)));
                }
            }
        }
        return root.toPrettyString();
    }

    public String table() {
        var text = new StringBuilder("%s, %d CPUs, Linux %s; %s, %s build; %d rounds%n%n"
                .formatted(
                        HostInfo.cpuName(),
                        HostInfo.cpus(),
                        System.getProperty("os.version"),
                        vmm,
                        ReleaseVersion.build(),
                        rounds));
        text.append("%-48s %9s %9s %9s %9s%n".formatted("", "p10", "p50", "p90", "p99"));
        for (Row row : rows) {
            text.append("%-48s".formatted(row.title));
            for (int percent : PERCENTILES) {
                text.append(String.format(Locale.ROOT, " %9.1f", row.samples.percentile(percent)));
            }
            row.targets.forEach(target -> text.append("   ").append(target.describe(row.samples)));
            text.append('\n');
        }
        return text.toString().stripTrailing();
    }

    private static double rounded(double value) {
        return Math.round(value * 1000) / 1000.0;
    }
}
