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
        Optional<Samples> baseline, String baselineName, int percentile, double bound, double slack, boolean isLeast) {
    static BenchTarget atMost(Samples baseline, String baselineName, double most) {
        return new BenchTarget(Optional.of(baseline), baselineName, 50, most, 0, false);
    }

    static BenchTarget atMost(double most) {
        return new BenchTarget(Optional.empty(), "", 50, most, 0, false);
    }

    static BenchTarget atLeast(Samples baseline, String baselineName, double least) {
        return new BenchTarget(Optional.of(baseline), baselineName, 50, least, 0, true);
    }

    BenchTarget atPercentile(int percent) {
        return new BenchTarget(baseline, baselineName, percent, bound, slack, isLeast);
    }

    BenchTarget plus(double more) {
        return new BenchTarget(baseline, baselineName, percentile, bound, more, isLeast);
    }

    double ratio(Samples measure) {
        return measure.percentile(percentile) / unit();
    }

    boolean isMetBy(Samples measure) {
        double limit = bound * unit() + slack;
        return isLeast ? measure.percentile(percentile) >= limit : measure.percentile(percentile) <= limit;
    }

    String describe(Samples measure) {
        String which = percentile == 50 ? "" : "p" + percentile + " ";
        String found =
                baseline.isEmpty() ? "" : String.format(Locale.ROOT, "%.2f of %s ", ratio(measure), baselineName);
        return "%s%s(target %s%s%s: %s)"
                .formatted(
                        which,
                        found,
                        isLeast ? "at least " : "",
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
