package dev.firepit.app.cli.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.app.cli.SampleDocuments;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** The table that {@code ls} prints. */
class LsCommandTest {
    @Test
    void theTableHoldsNothingThatATerminalActsOn() {
        var sandbox = SampleDocuments.sandbox("abc", null, Map.of("a", "\033[31mred\033]0;title\007\r\n\u009b!"));
        assertThat(LsCommand.table(List.of(sandbox), SampleDocuments.CREATED_AT.plusSeconds(300)))
                .isEqualTo("""
                ID   STATE    TEMPLATE  CPUS  MEMORY   AGE  EXPIRES  LABELS
                abc  running  base      1     512 MiB  5m   never    a=red!""");
    }
}
