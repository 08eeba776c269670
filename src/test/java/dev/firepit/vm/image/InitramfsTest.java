package dev.firepit.vm.image;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import org.apache.commons.compress.archivers.cpio.CpioArchiveInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the content of the initramfs, and that it is reproducible. */
class InitramfsTest {
    private static final byte[] AGENT = "agent".getBytes(UTF_8);

    @TempDir
    Path modules;

    @Test
    void holdsTheConsoleTheAgentAndTheModulesInOrder() throws IOException {
        Files.writeString(modules.resolve("11-a.ko"), "second");
        Files.writeString(modules.resolve("10-b.ko"), "first");

        var listing = new ArrayList<String>();
        try (var archive = new CpioArchiveInputStream(new ByteArrayInputStream(Initramfs.pack(AGENT, modules)))) {
            for (var entry = archive.getNextEntry(); entry != null; entry = archive.getNextEntry()) {
                String content = entry.isCharacterDevice()
                        ? entry.getRemoteDeviceMaj() + ":" + entry.getRemoteDeviceMin()
                        : new String(archive.readAllBytes(), UTF_8);
                listing.add("%o %s %s"
                        .formatted(entry.getMode(), entry.getName(), content)
                        .strip());
            }
        }

        assertThat(listing)
                .containsExactly(
                        "40755 dev",
                        "20600 dev/console 5:1",
                        "100755 init agent",
                        "40755 modules",
                        "100644 modules/10-b.ko first",
                        "100644 modules/11-a.ko second");
    }

    @Test
    void dependsOnContentAlone() throws IOException {
        Path module = Files.writeString(modules.resolve("10-a.ko"), "module");
        byte[] first = Initramfs.pack(AGENT, modules);
        Files.setLastModifiedTime(module, FileTime.fromMillis(1_000_000));

        assertThat(Initramfs.pack(AGENT, modules)).isEqualTo(first);
    }
}
