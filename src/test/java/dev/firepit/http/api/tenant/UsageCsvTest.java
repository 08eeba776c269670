package dev.firepit.http.api.tenant;

import static java.math.BigDecimal.ONE;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class UsageCsvTest {
    private static String csv(String name, String value) {
        var line = new UsageDocument.UsageLine(
                "acme", Instant.EPOCH, Instant.EPOCH, Map.of(name, value), null, ONE, ONE, ONE, ONE, 2, 3);
        return UsageCsv.of(new UsageDocument(Instant.EPOCH, Instant.EPOCH, List.of(line)), List.of(name), true);
    }

    private static List<String> labelColumn(String name, String value) throws IOException {
        try (var parser = CSVParser.parse(csv(name, value), CSVFormat.RFC4180)) {
            List<CSVRecord> records = parser.getRecords();
            assertThat(records).extracting(CSVRecord::size).containsExactly(11, 11);
            return records.stream().map(cells -> cells.get(3)).toList();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\n=1", " =1", "\u00a0=1", "\ufeff=1", "＝1", "'a"})
    void aLabelThatBeginsLikeAFormulaStaysText(String text) throws IOException {
        assertThat(labelColumn(text.replace("=", ""), text).getLast()).isEqualTo("'" + text);
        assertThat(labelColumn("-name", "a").getFirst()).isEqualTo("label:-name");
    }

    @ParameterizedTest
    @ValueSource(strings = {"a,b", "say \"hi\",=1", "two\nlines", "Zoë 日本", "a=1", "007"})
    void otherLabelsAreReadBackAsTheyWere(String text) throws IOException {
        assertThat(labelColumn("customer", text)).containsExactly("label:customer", text);
    }

    @Test
    void textIsQuotedNumbersAreNotAndTerminalEscapesAreGone() {
        assertThat(csv("customer", "\u001b[2J"))
                .endsWith(
                        "\r\n\"acme\",\"1970-01-01T00:00:00Z\",\"1970-01-01T00:00:00Z\",\"\ufffd[2J\",\"\",1,1,1,1,2,3\r\n");
    }
}
