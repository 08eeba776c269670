package dev.firepit.vm.vmm;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that the console log is bounded and safe to print. */
class ConsoleLogTest {
    @Test
    void aFloodKeepsOnlyItsEndAndTheTailHasNoEscapes(@TempDir Path folder) throws IOException {
        try (var console = new ConsoleLog(folder)) {
            for (int i = 0; i < 100; i++) {
                Files.writeString(ConsoleLog.pipeIn(folder), "flood\n".repeat(5000));
                console.drain();
                assertThat(Files.size(folder.resolve("console.log"))).isLessThanOrEqualTo(128 * 1024);
            }
            Files.writeString(ConsoleLog.pipeIn(folder), "\033[2Jlast\r\n");
            assertThat(console.tail()).endsWith("flood | [2Jlast");
        }
    }
}
