package dev.firepit.appliance;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;

/** Debian 12 with SSH, and nothing of Firepit's. */
final class PlainDebian {
    private PlainDebian() {}

    static EmulatedHost in(Path folder) throws IOException {
        Files.copy(BuiltArtifacts.path("debian/key"), folder.resolve("key"), StandardCopyOption.COPY_ATTRIBUTES);
        // Without an initramfs the kernel can't tell NVMe disks apart, so others must be of another kind.
        return new EmulatedHost(folder, BuiltArtifacts.path("debian/root.ext4"), "raw", "16G")
                .with("-kernel", BuiltArtifacts.path("debian/kernel").toString())
                .with(
                        "-append",
                        "root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet norandmaps mitigations=off tsc=reliable")
                .with("-device", "virtio-net-pci,netdev=lan,romfile=");
    }
}
