package dev.firepit.app.bench;

import java.math.BigDecimal;
import java.util.Locale;
import java.util.Optional;

/**
 * A bound on one percentile of a measure: a multiple of the baseline's median, or with no baseline a plain figure.
 *
 * @param slack allowed on top, in the measure's unit
 */
record BenchTarget(
        Optional<Samples> baseline,
        String baselineName,
        int percentile,
        double bound,
        double slack,
        boolean isMinimum) {
    static BenchTarget atMost(Samples baseline, String baselineName, double max) {
        return new BenchTarget(Optional.of(baseline), baselineName, 50, max, 0, false);
    }

    static BenchTarget atMost(double max) {
        return new BenchTarget(Optional.empty(), "", 50, max, 0, false);
    }

    static BenchTarget atLeast(Samples baseline, String baselineName, double min) {
        return new BenchTarget(Optional.of(baseline), baselineName, 50, min, 0, true);
    }

    static BenchTarget atLeast(double min) {
        return new BenchTarget(Optional.empty(), "", 50, min, 0, true);
    }

    BenchTarget atPercentile(int percent) {
        return new BenchTarget(baseline, baselineName, percent, bound, slack, isMinimum);
    }

    BenchTarget plus(double more) {
        return new BenchTarget(baseline, baselineName, percentile, bound, more, isMinimum);
    }

    double ratio(Samples measure) {
        return measure.percentile(percentile) / unit();
    }

    boolean isMetBy(Samples measure) {
        double limit = bound * unit() + slack;
        return isMinimum ? measure.percentile(percentile) >= limit : measure.percentile(percentile) <= limit;
    }

    String describe(Samples measure) {
        String which = percentile == 50 ? "" : "p" + percentile + " ";
        String found =
                baseline.isEmpty() ? "" : String.format(Locale.ROOT, "%.2f of %s ", ratio(measure), baselineName);
        return "%s%s(target %s%s%s: %s)"
                .formatted(
                        which,
                        found,
                        isMinimum ? "at least " : "",
                        plain(bound),
                        slack > 0 ? ", plus " + plain(slack) : "",
                        isMetBy(measure) ? "met" : "missed");
    }

    private double unit() {
        return baseline.map(samples -> samples.percentile(50)).orElse(1.0);
    }

    private static String plain(double number) {
        return BigDecimal.valueOf(number).stripTrailingZeros().toPlainString();
    }
}
