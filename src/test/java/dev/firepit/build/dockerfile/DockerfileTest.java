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

    @Test
    void aHereDocumentKeepsItsQuotesButNotItsEscapes() {
        assertThat(new WordExpander('`', Map.of("A", "1")).expandDocument("'$A' \"\\$A\" \\\\n"))
                .isEqualTo("'1' \"$A\" \\n");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            RUN true|line 1: only ARG
            FROM a;RUN --mount=type=cache,shared x|line 2: 'shared' in --mount must be KEY=VALUE
            FROM a;RUN --network=bridge x|line 2: --network must be one of default, none, host
            FROM a;RUN --device=gpu x|line 2: RUN --device isn't supported
            FROM a;COPY --chown=1 --chown=2 x y|line 2: --chown is given twice
            FROM a;COPY --from x y|line 2: --from needs a value
            FROM a;;ONBUILD FROM b|line 3: in an ONBUILD, it must hold one instruction
            FROM a;;ONBUILD COPY x|line 3: in an ONBUILD, COPY needs a source
            FROM a;ONBUILD ONBUILD RUN x|line 2: ONBUILD can't hold another
            FROM a;RUN a &&;make|line 3: MAKE is no instruction
            FROM a;HEALTHCHECK --interval=1s curl x|line 2: write HEALTHCHECK CMD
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
            ${P#*/} ${P##*/} ${P%/*} ${P%%/*} ${P#x}|b/c.d c.d a/b a a/b/c.d
            ${P%.?} ${P#"a/"} ${P%\\*} ${NONE#*}.|a/b/c b/c.d a/b/c.d .
            ${P/\\//-} ${P//\\//-} ${P/b*/$A} ${P//?/x} ${P//*/x}|a-b/c.d a-b-c.d a/1 xxxxxxx x
            a$$b$@|ab
            """)
    void expandsAsDockerDoes(String word, String expanded) {
        assertThat(new WordExpander('\\', Map.of("A", "1", "EMPTY", "", "P", "a/b/c.d")).expand(word))
                .isEqualTo(expanded);
    }
}
