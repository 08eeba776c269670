package dev.firepit.appliance;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Installs the Debian package on a plain host, whose data folder is on ext4. */
@Tag("appliance")
@Tag("long")
class PackageIT {
    private static final String INSTALL = "apt-get install --yes --no-install-recommends /var/tmp/deb/*.deb ";
    private static final String STORE = "systemctl is-active var-lib-firepit-store.mount";

    @Test
    void itRunsTheFirstCommandAndASandboxOutlivesRemovalRestoreAndReboot(@TempDir Path folder) throws IOException {
        try (EmulatedHost host = PlainDebian.in(folder).powerOn()) {
            host.awaitSsh();
            host.upload(BuiltArtifacts.path("deb").toRealPath(), "/var/tmp/deb");
            String settings = BuiltArtifacts.settingsText();
            if (BuiltArtifacts.firecracker().isPresent()) {
                host.upload(Path.of(BuiltArtifacts.firecracker().get()), "/var/tmp/firecracker");
                host.sh("cp -r /var/tmp/firecracker /opt/");
                settings += "firepit.firecracker.dir=/opt/firecracker\n";
            }
            host.sh("mkdir /etc/firepit; cat >/etc/firepit/firepit.properties <<END\n" + settings + "END");
            String install = INSTALL + "-o Dpkg::Options::=--force-confold"
                    + (BuiltArtifacts.firecracker().isPresent() ? "" : " qemu-system-x86");

            host.sh("apt-get update; " + install);

            assertThat(host.sh("firepit run -- python3 -c 'print(6*7)'")).isEqualTo("42");
            assertThat(host.sh("firepit doctor --full")).endsWith("This host passed.");
            assertThat(host.sh(STORE)).isEqualTo("active");
            assertThat(host.sh("cd /usr/lib/systemd/system; systemd-analyze verify *firepit* 2>&1"))
                    .isEmpty();
            assertThat(host.sh("bash -c 'source /usr/share/bash-completion/completions/firepit; complete -p firepit'"))
                    .contains("_complete_firepit");
            String sandbox = host.sh("firepit create");
            String inMemory = "firepit exec %s cat /dev/shm/word".formatted(sandbox);
            host.sh("firepit exec %s sh -c 'echo kept >/dev/shm/word'".formatted(sandbox));

            host.sh("apt-get remove --yes firepit");
            assertThat(host.ssh("pgrep 'firepit|firecracker|qemu' || findmnt /var/lib/firepit/store")
                            .exitCode())
                    .isOne();
            host.sh(install);
            assertThat(host.sh(inMemory)).isEqualTo("kept");

            host.sh("""
                    firepit backup /var/tmp/backups
                    systemctl stop firepit-vms var-lib-firepit-store.mount
                    firepit backup /var/tmp/backups --keep 1
                    systemctl stop var-lib-firepit-store.mount
                    rm -r /var/lib/firepit
                    firepit restore /var/tmp/backups
                    rm -r /var/tmp/backups
                    systemctl start firepit
                    """);
            assertThat(host.sh(inMemory)).isEqualTo("kept");

            host.ssh("systemctl reboot");
            eventually().atMost(EmulatedHost.TIMEOUT).until(() -> host.console().split("plain login:", -1).length == 3);
            host.awaitSsh();
            assertThat(host.sh(inMemory)).isEqualTo("kept");
            assertThat(host.sh(STORE)).isEqualTo("active");

            host.sh("firepit down");
            assertThat(host.sh("firepit ls; systemctl is-active firepit; " + STORE))
                    .contains("suspended")
                    .endsWith("\nactive\nactive");
        }
    }
}
