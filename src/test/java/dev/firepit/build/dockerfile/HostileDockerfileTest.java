package dev.firepit.build.dockerfile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.fuzz.ParserCheck;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Tests that no Dockerfile or ignore file can take unbounded time or memory. */
class HostileDockerfileTest {
    private static final Map<String, String> BIG = Map.of("A", "a".repeat(1 << 16));

    private static Optional<List<?>> withstand(String text) {
        return ParserCheck.assertHandles(new DockerfileTarget(), text.getBytes(UTF_8));
    }

    @Test
    void starsInAPatternCostNoCopyForEachName() {
        String text = "a/".repeat(32) + "\n" + ("**/x" + "**y".repeat(300) + "\n").repeat(4);
        assertThat(ParserCheck.assertHandles(new IgnoreTarget(), text.getBytes(UTF_8)))
                .contains(List.of(false));
    }

    @Test
    void anInstructionHasFewFlags() {
        assertThat(withstand("FROM a\nCOPY" + " --link".repeat(100) + " a b")).isPresent();
        assertThatThrownBy(() -> Dockerfile.parse("FROM a\nCOPY" + " --link".repeat(101) + " a b"))
                .hasMessageContaining("line 2: an instruction may have 100 flags at most");
    }

    @Test
    void anInstructionHasFewHereDocuments() {
        assertThat(withstand("FROM a\nCOPY" + " <<A".repeat(100) + " /" + "\nA".repeat(100)))
                .isPresent();
        assertThatThrownBy(() -> Dockerfile.parse("FROM a\nCOPY" + " <<A".repeat(101) + " /" + "\nA".repeat(101)))
                .hasMessageContaining("line 2: an instruction may have 100 here-documents at most");
    }

    @Test
    void anArgDeclaresFewNames() {
        assertThat(withstand("FROM a\nARG" + " a=$A".repeat(100))).isPresent();
        assertThatThrownBy(() -> Dockerfile.parse("ARG" + " a=$A".repeat(101) + "\nFROM a"))
                .hasMessageContaining("line 1: an instruction may have 100 names at most");
    }

    // A regular expression's dot doesn't match U+2028, so a match that reaches one starts over.
    @Test
    void aLineSeparatorCausesNoBacktracking() {
        assertThat(withstand("#syntax=" + " ".repeat(1_000_000) + "\u2028x\nFROM a"))
                .isPresent();
        assertThat(withstand("FROM a\nRUN --mount=" + "type=cache,".repeat(95_000) + "\u2028,from=a x"))
                .isEmpty();
    }

    @Test
    void theWordsOfAnInstructionShareOneBound() {
        var words = new WordExpander('\\', BIG);
        for (int i = 0; i < 16; i++) {
            assertThat(words.expand("$A")).isEqualTo(BIG.get("A"));
        }

        assertThatThrownBy(() -> words.expand("$A")).hasMessageContaining("variables expand to over 1 MiB");
    }

    @Test
    void matchingAPatternCountsTowardThatBound() {
        assertThatThrownBy(() -> new WordExpander('\\', BIG).expand("${A//*a*a*a*b/x}"))
                .hasMessageContaining("variables expand to over 1 MiB");
    }

    @Test
    void whatIsExpandedAndThenDroppedCountsToo() {
        assertThatThrownBy(() -> new WordExpander('\\', BIG).expand("${NONE:+$A}".repeat(17)))
                .hasMessageContaining("variables expand to over 1 MiB");
    }
}
