package dev.firepit.app.cli.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** The lines that {@code diff} prints. */
class DiffCommandTest {
    @Test
    void aDiffSpellsOutWhatATerminalWouldHide() {
        String path = "/é$1\nA /b\033[2K\\n" + (char) 0x202e;
        assertThat(DiffCommand.line("removed", path)).isEqualTo("D /é$1\\nA /b\\x1b[2K\\\\n\\u{202e}");
    }

    @Test
    void aPatchOnATerminalKeepsItsCodeAndSpellsOutTheRest() {
        assertThat(DiffCommand.forTerminal("+\ta\\n$1 é\r\033[1A" + (char) 0x202e + "\n"))
                .isEqualTo("+\ta\\n$1 é\\x0d\\x1b[1A\\u{202e}\n");
    }
}
