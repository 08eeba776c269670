package dev.firepit.tenant.usage;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.tenant.UsageTable;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class UsageTallyTest {
    private static final Instant FROM = Instant.parse("2028-02-29T22:30:00Z");
    private static final Instant TO = Instant.parse("2028-03-01T01:00:00Z");

    private static long at(String time) {
        return Instant.parse(time).toEpochMilli();
    }

    private static final List<UsageTable.Row> ROWS = List.of(
            span("a", at("2028-02-01T00:00:00Z"), at("2028-03-01T00:10:00Z")),
            span("b", at("2028-03-01T00:10:00Z"), UsageTable.OPEN),
            new UsageTable.Row(DEFAULT, "default", "", Map.of(), 0, UsageTable.OPEN, 0, 0, 0, 1024, 0, 0),
            new UsageTable.Row(
                    DEFAULT,
                    "default",
                    "s",
                    Map.of("customer", "a"),
                    at("2028-03-01T00:00:00Z"),
                    at("2028-03-01T00:00:00Z"),
                    0,
                    0,
                    0,
                    0,
                    7,
                    9));

    private static UsageTable.Row span(String customer, long start, long end) {
        return new UsageTable.Row(
                DEFAULT, "default", "s", Map.of("customer", customer), start, end, 2, 512, 4096, 0, 0, 0);
    }

    private static List<String> lines(UsagePeriod period, Map<String, String> labels, List<String> byLabels) {
        var tally = new UsageTally(
                new UsageQuery(Optional.empty(), Optional.empty(), period, labels, byLabels, false), FROM, TO);
        ROWS.forEach(tally::add);
        return tally.report().totals().stream()
                .map(total -> "%s %s %s %s %s %s %s %s/%s"
                        .formatted(
                                total.from(),
                                total.to(),
                                total.labels(),
                                total.vcpuSeconds(),
                                total.memoryGibSeconds(),
                                total.diskGibSeconds(),
                                total.storageGibSeconds(),
                                total.sentBytes(),
                                total.receivedBytes()))
                .toList();
    }

    @Test
    void spansAreCutAtTheEndsOfTheReportAndOfEachMonth() {
        assertThat(lines(UsagePeriod.MONTH, Map.of(), List.of()))
                .containsExactly(
                        "2028-02-29T22:30:00Z 2028-03-01T00:00:00Z {} 10800.0 2700.0 21600.0 5400.0 0/0",
                        "2028-03-01T00:00:00Z 2028-03-01T01:00:00Z {} 7200.0 1800.0 14400.0 3600.0 7/9");
    }

    @Test
    void eachLabelGetsTheTimeDuringWhichItWasSetAndStorageHasNone() {
        assertThat(lines(UsagePeriod.WHOLE, Map.of(), List.of("customer")))
                .containsExactly(
                        "2028-02-29T22:30:00Z 2028-03-01T01:00:00Z {customer=a} 12000.0 3000.0 24000.0 0.0 7/9",
                        "2028-02-29T22:30:00Z 2028-03-01T01:00:00Z {customer=b} 6000.0 1500.0 12000.0 0.0 0/0",
                        "2028-02-29T22:30:00Z 2028-03-01T01:00:00Z {} 0.0 0.0 0.0 9000.0 0/0");
    }

    @Test
    void aLabelSelectsAndHoursDivide() {
        assertThat(lines(UsagePeriod.HOUR, Map.of("customer", "a"), List.of()))
                .containsExactly(
                        "2028-02-29T22:30:00Z 2028-02-29T23:00:00Z {} 3600.0 900.0 7200.0 0.0 0/0",
                        "2028-02-29T23:00:00Z 2028-03-01T00:00:00Z {} 7200.0 1800.0 14400.0 0.0 0/0",
                        "2028-03-01T00:00:00Z 2028-03-01T01:00:00Z {} 1200.0 300.0 2400.0 0.0 7/9");
    }

    @Test
    void aReportWithTooManyLinesIsRefused() {
        var query = new UsageQuery(Optional.empty(), Optional.empty(), UsagePeriod.HOUR, Map.of(), List.of(), false);
        assertThatThrownBy(() -> new UsageTally(query, Instant.EPOCH, TO).add(span("a", 0, UsageTable.OPEN)))
                .hasMessageContaining("over 50000 lines");
    }
}
