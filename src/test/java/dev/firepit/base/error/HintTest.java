package dev.firepit.base.error;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

/** Checks that a suggested command can be pasted into a shell. */
class HintTest {
    @Test
    void keepsTheVariablesThatChooseTheInstallationButNotTheKey() {
        var environment = Map.of(
                "FIREPIT_CONFIG", "~/a b",
                "FIREPIT_DATA_DIR", "/tmp/x",
                "FIREPIT_CACHE_DIR", "/tmp/it's",
                "FIREPIT_URL", "",
                "FIREPIT_API_KEY", "secret");

        assertThat(Hint.command(environment, "firepit", "down"))
                .isEqualTo("FIREPIT_CONFIG='~/a b' FIREPIT_DATA_DIR=/tmp/x FIREPIT_CACHE_DIR='/tmp/it'\\''s'"
                        + " FIREPIT_URL='' firepit down");
        assertThat(Hint.command(Map.of(), "/my code/run", "ls")).isEqualTo("'/my code/run' ls");
    }
}
