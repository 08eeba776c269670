package dev.firepit.base.host;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.base.host.ConfinedProcess.Confinement;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks what a confined process starts with: its cgroup and its descriptors. */
class ConfinedProcessTest {
    @TempDir
    Path folder;

    private String outputOf(Optional<Path> cgroup, List<FileHandle> passed, String... argv) throws IOException {
        Path output = Files.createTempFile(folder, "output", "");
        try (var network = NetNamespace.create()) {
            var confinement = new Confinement(folder, network, cgroup, 0);
            var process = ConfinedProcess.start(List.of(argv), confinement, output, passed);
            eventually().until(() -> !process.isAlive());
            process.kill();
        }
        return Files.readString(output);
    }

    @Test
    void itStartsInItsCgroup() throws IOException {
        // A hierarchy without controllers will do, such as the one that hosts with cgroup v1 have beside theirs.
        Optional<Path> hierarchy = Files.readAllLines(Path.of("/proc/self/mounts")).stream()
                .map(line -> line.split(" ", -1))
                .filter(mount -> mount[2].equals("cgroup2") && mount[3].startsWith("rw"))
                .map(mount -> Path.of(mount[1]))
                .findFirst();
        assumeTrue(hierarchy.isPresent(), "needs a mount of cgroup v2");
        String name = "firepit-test-" + Ids.next();
        Path group = Files.createDirectory(hierarchy.get().resolve(name));
        try {
            assertThat(outputOf(Optional.of(group), List.of(), "/bin/cat", "/proc/self/cgroup"))
                    .containsPattern("(?m)^0::.*/" + name + "$");
            assertThat(HostInfo.read("/proc/self/cgroup")).doesNotContain(name);
        } finally {
            Files.delete(group);
        }
    }

    @Test
    void itHasOnlyItsStandardStreamsAndThePassedDescriptors() throws IOException {
        // The highest number is the one with which ls reads the folder.
        assertThat(outputOf(Optional.empty(), List.of(), "/bin/ls", "/proc/self/fd"))
                .isEqualTo("0\n1\n2\n3\n");
        try (var first = FileHandle.openForReading(Files.writeString(folder.resolve("first"), "one "));
                var second = FileHandle.openForReading(Files.writeString(folder.resolve("second"), "two "))) {
            List<FileHandle> passed = List.of(second, first);
            assertThat(outputOf(Optional.empty(), passed, "/bin/ls", "/proc/self/fd"))
                    .isEqualTo("0\n1\n2\n3\n4\n5\n");
            assertThat(outputOf(Optional.empty(), passed, "/bin/cat", "-", "/proc/self/fd/3", "/proc/self/fd/4"))
                    .isEqualTo("two one ");
            assertThat(first.path()).as("the server's own descriptor").hasContent("one ");
        }
    }

    @Test
    void aProgramThatIsMissingIsAnError() {
        assertThatThrownBy(() -> outputOf(Optional.empty(), List.of(), "/missing"))
                .hasMessage("/missing: No such file or directory");
    }
}
