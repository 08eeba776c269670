package dev.firepit.build.dockerfile;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the parsing of Dockerfiles and the expansion of their words. */
class DockerfileTest {
    private static List<Instruction> body(String text) {
        return Dockerfile.parse(text).stages().getLast().instructions();
    }

    @Test
    void continuedLinesSkipCommentsAndBlankLinesAndKeepTheirFirstLine() {
        assertThat(body("\ufeff# syntax=x\r\nfrom a\r\n\r\nrun one \\  \r\n  # why\r\n\r\n two\r\nUser x"))
                .extracting(step -> step.line() + " " + step.keyword() + " " + step.arguments())
                .containsExactly("4 RUN one  two", "8 USER x");
        assertThat(body("# escape=`\nFROM a\nRUN dir c:\\ `\nmore").getFirst().arguments())
                .isEqualTo("dir c:\\ more");
    }

    @Test
    void hereDocumentsKeepTheirTextAndAreNotSeenInQuotes() {
        List<Instruction> steps = body("FROM a\nRUN cat <<-'A' <<B\n\t# $x\n\tA\n\nB\nRUN echo '<<C' $((1<<2))");
        assertThat(steps.getFirst().documents())
                .extracting(document -> document.body() + document.expands())
                .containsExactly("# $x\nfalse", "\ntrue");
        assertThat(steps.getLast().documents()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            RUN true|line 1: only ARG
            FROM a;RUN --mount=source=a --mount=type=cache x|line 2: RUN --mount is supported only
            FROM a;RUN --network=none x|line 2: RUN --network isn't supported
            FROM a;;ONBUILD RUN x|line 3: ONBUILD isn't supported
            FROM a;ADD https://a.test/x /|line 2: a source must be a local file
            FROM a;COPY x|line 2: COPY needs a source
            FROM a;ENV A=1 B|line 2: 'B' must be NAME=VALUE
            FROM a;SHELL bash -c|line 2: write SHELL as JSON
            FROM a;RUN <<EOF;true|line 2: the here-document never ends
            FROM a AS x;FROM b as X|line 2: an earlier stage
            FROM a;RUN echo caf\ufffd|line 2: it holds bytes that are no text
            ARG x|has no FROM
            """)
    void refusesByLine(String text, String message) {
        assertThatThrownBy(() -> Dockerfile.parse(text.replace(';', '\n'))).hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            $A/${A}x|1/1x
            '$A'"$A \\"q\\""|$A1 "q"
            \\$A $|$A $
            ${EMPTY:-d}${EMPTY-d}${NONE-${A}}|d1
            ${A:+yes}${NONE:+no}|yes
            """)
    void expandsAsDockerDoes(String word, String expanded) {
        assertThat(new WordExpander('\\', Map.of("A", "1", "EMPTY", "")).expand(word))
                .isEqualTo(expanded);
    }
}
