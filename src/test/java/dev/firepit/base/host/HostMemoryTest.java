package dev.firepit.base.host;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How the kernel's figures become the memory that VMs can use. */
class HostMemoryTest {
    private static final long MIB = 1 << 20;

    @TempDir
    Path folder;

    @Test
    void mappedFilePagesAreNotAvailable() throws IOException {
        var memory = new HostMemory(meminfo(5000), List.of());

        assertThat(memory.totalMib()).isEqualTo(16_000);
        assertThat(memory.availableMib()).isEqualTo(3000);
        assertThat(memory.limitEvents()).isEmpty();
    }

    @Test
    void noMoreIsTakenOffThanIsCached() throws IOException {
        assertThat(new HostMemory(meminfo(9000), List.of()).availableMib()).isEqualTo(2000);
    }

    @Test
    void theTightestLimitAboveTheVmsCounts() throws IOException {
        Path own = group("own", "max", "max");
        Path slice = group("slice", String.valueOf(8000 * MIB), String.valueOf(4000 * MIB));
        Files.writeString(slice.resolve("memory.current"), 3500 * MIB + "\n");
        Files.writeString(
                slice.resolve("memory.stat"),
                "anon 1\nfile_mapped %d\ninactive_file %d\nactive_file %d\nslab_reclaimable %d\n"
                        .formatted(600 * MIB, 700 * MIB, 300 * MIB, 10 * MIB));

        var memory = new HostMemory(meminfo(0), List.of(own, slice, folder.resolve("absent")));

        assertThat(memory.totalMib()).isEqualTo(4000);
        assertThat(memory.availableMib()).isEqualTo(500 + 400 + 10);
        assertThat(memory.limitEvents()).contains(slice.resolve("memory.events.local"));
    }

    @Test
    void theDefaultReserveGrowsWithTheHostAndAGivenOneDoesNot() {
        Settings defaults = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"));

        assertThat(HostMemory.reserveMib(defaults, 2 << 10)).isEqualTo(512);
        assertThat(HostMemory.reserveMib(defaults, 768 << 10)).isEqualTo(24 << 10);
        assertThat(HostMemory.reserveMib(defaults.with("memory.reserve-mib", "0"), 768 << 10))
                .isZero();
    }

    @Test
    void thisHostsFiguresAreRead() {
        var memory = HostMemory.find();

        assertThat(memory.availableMib()).isBetween(1L, memory.totalMib());
    }

    private Path meminfo(long mappedMib) throws IOException {
        return Files.writeString(folder.resolve("meminfo"), """
                MemTotal:       16384000 kB
                MemAvailable:    8192000 kB
                Active(file):    4096000 kB
                Inactive(file):  2048000 kB
                ShmemPmdMapped:        7 kB
                Mapped:          %d kB
                """.formatted(mappedMib << 10));
    }

    private Path group(String name, String max, String high) throws IOException {
        Path group = Files.createDirectory(folder.resolve(name));
        Files.writeString(group.resolve("memory.max"), max + "\n");
        Files.writeString(group.resolve("memory.high"), high + "\n");
        return group;
    }
}
