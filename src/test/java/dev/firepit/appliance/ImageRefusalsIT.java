package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A host that boots the image with a bad disk or bad settings stops, and says why on its console. */
@Tag("appliance")
@Tag("long")
class ImageRefusalsIT {
    private static final String STOPPED = "Firepit 1 has stopped";
    private static final String CANT_BOOT = "Failed to start firepit-state";

    @TempDir
    Path folder;

    @Test
    void aDiskThatIsTooSmallIsNamed() throws IOException {
        try (EmulatedHost host =
                ImageHosts.withBootFiles(folder, "10G", Map.of()).powerOn()) {
            assertThat(host.awaitConsole(0, CANT_BOOT)).contains("the disk /dev/nvme0n1 has 10 GiB, and needs 15");
        }
    }

    @Test
    void aStateDiskThatHoldsDataIsNamedAndKept() throws IOException {
        try (EmulatedHost host =
                ImageHosts.withBootFiles(folder, "8G", Map.of("state-disk", EmulatedHost.pathOfDisk("used")))) {
            String disk = host.addDisk("used", "somebody's data");

            assertThat(host.powerOn().awaitConsole(0, CANT_BOOT))
                    .contains(disk + ", which firepit/state-disk names, holds data");
            assertThat(CommandResult.of("head", "--bytes=1M", host.file("used"))
                            .stdout()
                            .replace("\0", ""))
                    .isEqualTo("somebody's data");
        }
    }

    @Test
    void aMisspeltSettingAndThenAHostWithoutKvmStopBeforeAnyData() throws IOException {
        var misspelt = Map.of("firepit.properties", "firepit.vmm=firecracker\nfirepit.pool.mni=2\n");
        try (EmulatedHost host =
                ImageHosts.withBootFiles(folder, "16G", misspelt).withoutKvm().powerOn()) {
            host.awaitConsole(0, STOPPED);
            host.awaitSsh();
            assertThat(host.console()).contains("unknown setting, firepit.pool.mni");
            int seen = host.console().length();

            host.ssh("sed -i /mni/d $(bootctl --print-esp-path)/firepit/firepit.properties; systemctl start firepit");

            assertThat(host.awaitConsole(seen, STOPPED)).contains("Firecracker needs KVM");
            assertThat(host.sh("ls /var/lib")).doesNotContainPattern("(?m)^firepit$");
        }
    }
}
