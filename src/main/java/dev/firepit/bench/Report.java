package dev.firepit.bench;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.host.HostInfo;
import dev.firepit.host.Json;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The measures of one run, as a table or as JSON. */
public final class Report {
    private static final int[] PERCENTILES = {50, 90, 99};

    /** A bound on the ratio of two medians. */
    record Target(Samples baseline, String baselineName, double bound, boolean isLeast) {
        Target(Samples baseline, String baselineName, double most) {
            this(baseline, baselineName, most, false);
        }

        static Target atLeast(Samples baseline, String baselineName, double least) {
            return new Target(baseline, baselineName, least, true);
        }

        boolean isMetBy(double ratio) {
            return isLeast ? ratio >= bound : ratio <= bound;
        }
    }

    private record Row(String key, String title, Samples samples, Optional<Target> target) {
        double ratio(Target target) {
            return samples.percentile(50) / target.baseline.percentile(50);
        }
    }

    private final String vmm;
    private final int rounds;
    private final List<Row> rows = new ArrayList<>();

    Report(String vmm, int rounds) {
        this.vmm = vmm;
        this.rounds = rounds;
    }

    /** {@code key} is the JSON name, which ends in the unit. */
    Samples add(String key, String title) {
        rows.add(new Row(key, title, new Samples(), Optional.empty()));
        return rows.getLast().samples;
    }

    Samples add(String key, String title, Target target) {
        rows.add(new Row(key, title, new Samples(), Optional.of(target)));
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
        ObjectNode root = Json.MAPPER.createObjectNode();
        root.putObject("host")
                .put("cpu", HostInfo.cpuName())
                .put("cpus", HostInfo.cpus())
                .put("memoryMib", HostInfo.totalMemoryMib())
                .put("kernel", System.getProperty("os.version"))
                .put("vmm", vmm)
                .put("build", build());
        root.put("rounds", rounds);
        for (Row row : rows) {
            ObjectNode figures = root.putObject(row.key);
            for (int percent : PERCENTILES) {
                figures.put("p" + percent, rounded(row.samples.percentile(percent)));
            }
            row.target.ifPresent(
                    target -> figures.put("ratio", rounded(row.ratio(target))).put("targetRatio", target.bound));
        }
        return root.toPrettyString();
    }

    public String table() {
        var text = new StringBuilder("%s, %d CPUs, Linux %s; %s, %s build; %d rounds%n%n"
                .formatted(
                        HostInfo.cpuName(), HostInfo.cpus(), System.getProperty("os.version"), vmm, build(), rounds));
        text.append("%-44s %9s %9s %9s%n".formatted("", "p50", "p90", "p99"));
        for (Row row : rows) {
            text.append("%-44s".formatted(row.title));
            for (int percent : PERCENTILES) {
                text.append(String.format(Locale.ROOT, " %9.1f", row.samples.percentile(percent)));
            }
            row.target.ifPresent(target -> text.append(String.format(
                    Locale.ROOT,
                    "   %.2f of %s (target %s: %s)",
                    row.ratio(target),
                    target.baselineName,
                    (target.isLeast ? "at least " : "") + target.bound,
                    target.isMetBy(row.ratio(target)) ? "met" : "missed")));
            text.append('\n');
        }
        return text.toString().stripTrailing();
    }

    private static String build() {
        return System.getProperty("org.graalvm.nativeimage.imagecode") == null ? "JVM" : "native";
    }

    private static double rounded(double value) {
        return Math.round(value * 1000) / 1000.0;
    }
}
