package dev.firepit.base.host;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.error.FirepitException;
import dev.firepit.lab.Deadlines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the input, the failure message and the timeout of a host program. */
class SubprocessTest {
    @Test
    void aProgramGetsItsInputAndAFailureHasItsOutput() {
        assertThat(Subprocess.runWithInput("word", "cat")).isEqualTo("word");
        assertThatThrownBy(() -> Subprocess.run("sh", "-c", "echo $((6 * 7)) >&2; exit 1"))
                .hasMessageEndingWith("failed: 42");
    }

    @Test
    void aProgramThatHangsIsKilledWithItsChildren(@TempDir Path folder) throws IOException {
        Path child = folder.resolve("pid");
        String script = "sleep 600 & echo $! >$0; wait";

        assertThatThrownBy(() -> Subprocess.runWithin(Duration.ofSeconds(2), "", "sh", "-c", script, child))
                .isInstanceOf(FirepitException.class)
                .hasMessageContaining("didn't end within 2 s");

        // A zombie has no command.
        long pid = Long.parseLong(Files.readString(child).strip());
        Deadlines.eventually()
                .until(() -> ProcessHandle.of(pid)
                        .flatMap(process -> process.info().command())
                        .isEmpty());
    }
}
