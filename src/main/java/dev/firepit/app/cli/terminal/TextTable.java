package dev.firepit.app.cli.terminal;

import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** Aligned columns, with nothing in them that a terminal would act on. */
public final class TextTable {
    private final List<List<String>> rows = new ArrayList<>();

    public TextTable(String... headings) {
        rows.add(List.of(headings));
    }

    /** A row of no cells is a blank line. */
    public void add(List<String> cells) {
        rows.add(cells.stream().map(Printer::stripControls).toList());
    }

    public String text() {
        var widths = new int[rows.getFirst().size()];
        for (var row : rows) {
            for (int i = 0; i < row.size(); i++) {
                widths[i] = Math.max(widths[i], row.get(i).length());
            }
        }
        return rows.stream().map(row -> align(row, widths)).collect(Collectors.joining("\n"));
    }

    public static String span(Instant from, Instant to) {
        var span = Duration.between(from, to);
        if (span.toDays() >= 2) {
            return span.toDays() + "d";
        }
        if (span.toHours() >= 2) {
            return span.toHours() + "h";
        }
        return span.toMinutes() >= 2 ? span.toMinutes() + "m" : Math.max(0, span.toSeconds()) + "s";
    }

    /** A time from the API, to the second. */
    public static String time(Instant instant) {
        return instant.truncatedTo(ChronoUnit.SECONDS).toString();
    }

    public static String bytes(long count) {
        if (count < 1 << 20) {
            return Math.ceilDiv(count, 1 << 10) + " KiB";
        }
        return count < 1 << 30
                ? String.format(Locale.ROOT, "%.1f MiB", count / 0x1p20)
                : String.format(Locale.ROOT, "%.1f GiB", count / 0x1p30);
    }

    private static String align(List<String> row, int[] widths) {
        var line = new StringBuilder();
        for (int i = 0; i < row.size(); i++) {
            line.append(row.get(i)).repeat(' ', widths[i] - row.get(i).length() + 2);
        }
        return line.toString().stripTrailing();
    }
}
