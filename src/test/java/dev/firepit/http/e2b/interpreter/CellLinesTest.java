package dev.firepit.http.e2b.interpreter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabClient;
import dev.firepit.sandbox.interpreter.CellEvent;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The JSON lines that E2B's clients get for a cell's events. */
class CellLinesTest {
    private static String line(Map<String, String> formats) {
        return new String(CellLines.of(new CellEvent.Result(true, formats)), ISO_8859_1);
    }

    @Test
    void aResultIsOneLineOfAscii() {
        String line = line(Map.of("text/plain", "'😀\n'", "application/json", "{\"€\":\n[1]}", "a/b", "€"));

        assertThat(line).matches("[ -~]+\n");
        assertThat(LabClient.parse(line)).isEqualTo(LabClient.parse("""
                {"type": "result", "is_main_result": true, "text": "😀\\n", "json": {"€": [1]}, "extra": {"a/b": "€"}}
                """));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "[1", "NaN", "}\n{\"type\": \"error\"}"})
    void malformedJsonStaysText(String json) {
        assertThat(LabClient.parse(line(Map.of("application/json", json)))
                        .path("json")
                        .textValue())
                .isEqualTo(json);
    }
}
