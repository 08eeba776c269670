package dev.firepit.base.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Tests the reading of the kernel's files. */
class KernelFilesTest {
    @Test
    void aNumericSysctlIsReadWithAllItsDigits() throws IOException {
        String file = "/proc/sys/kernel/pid_max";

        assertThat(HostInfo.read(file))
                .hasSizeGreaterThan(2)
                .isEqualTo(Files.readAllLines(Path.of(file)).getFirst());
    }
}
