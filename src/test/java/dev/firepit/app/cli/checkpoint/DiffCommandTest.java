package dev.firepit.app.cli.checkpoint;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.http.api.sandbox.DiffResource.DiffItem;
import org.junit.jupiter.api.Test;

/** The lines that {@code diff} prints. */
class DiffCommandTest {
    @Test
    void aDiffSpellsOutWhatATerminalWouldHide() {
        var item = new DiffItem("/é$1\nA /b\033[2K\\n" + (char) 0x202e, "removed", "file", 0);
        assertThat(DiffCommand.line(item)).isEqualTo("D /é$1\\nA /b\\x1b[2K\\\\n\\u{202e}");
    }
}
