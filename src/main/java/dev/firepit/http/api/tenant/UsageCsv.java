package dev.firepit.http.api.tenant;

import dev.firepit.http.api.tenant.UsageDocument.UsageLine;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.QuoteMode;
import org.jspecify.annotations.Nullable;

/** Writes a report of usage as RFC 4180 defines CSV. */
final class UsageCsv {
    static final String MEDIA_TYPE = "text/csv";

    private static final List<String> FIGURES = List.of(
            "vcpuSeconds",
            "memoryGibSeconds",
            "diskGibSeconds",
            "storageGibSeconds",
            "egressSentBytes",
            "egressReceivedBytes");

    /**
     * What a spreadsheet may take for the start of a formula, in full width too, or may skip to find one. The apostrophe
     * is among them so that a reader can always drop the first one.
     */
    private static final Pattern FORMULA_START =
            Pattern.compile("[=+\\-@'\\s\\p{Z}\\p{Cf}\\x{ff1d}\\x{ff0b}\\x{ff0d}\\x{ff20}]");

    /** The report may be printed on a terminal. */
    private static final Pattern CONTROLS = Pattern.compile("[\\p{Cc}&&[^\\t\\n]]");

    private UsageCsv() {}

    static String of(UsageDocument report, List<String> byLabels, boolean bySandbox) {
        CSVFormat format =
                CSVFormat.RFC4180.builder().setQuoteMode(QuoteMode.NON_NUMERIC).get();
        var header = new ArrayList<Object>(List.of("tenant", "from", "to"));
        byLabels.forEach(name -> header.add(asText("label:" + name)));
        if (bySandbox) {
            header.add("sandbox");
        }
        header.addAll(FIGURES);
        var csv = new StringBuilder(format.format(header.toArray())).append(format.getRecordSeparator());
        for (UsageLine line : report.items()) {
            var cells = new ArrayList<Object>(List.of(line.tenant(), line.from(), line.to()));
            byLabels.forEach(name -> cells.add(asText(line.labels().get(name))));
            if (bySandbox) {
                cells.add(asText(line.sandbox()));
            }
            cells.addAll(List.of(
                    line.vcpuSeconds(),
                    line.memoryGibSeconds(),
                    line.diskGibSeconds(),
                    line.storageGibSeconds(),
                    line.egressSentBytes(),
                    line.egressReceivedBytes()));
            csv.append(format.format(cells.toArray())).append(format.getRecordSeparator());
        }
        return csv.toString();
    }

    /** Quotes don't keep a spreadsheet from evaluating a cell, but an apostrophe in front does. */
    private static String asText(@Nullable String value) {
        String text = value == null ? "" : CONTROLS.matcher(value).replaceAll("\uFFFD");
        return FORMULA_START.matcher(text).lookingAt() ? "'" + text : text;
    }
}
