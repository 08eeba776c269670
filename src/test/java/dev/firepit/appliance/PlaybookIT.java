package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Runs the playbooks against one plain Debian host. The tests run in order, and each builds on the last. */
@Tag("appliance")
@Tag("long")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class PlaybookIT {
    private static final String API_KEY = "e2b_" + "7".repeat(40);

    private static EmulatedHost host;
    private static Playbook playbook;
    private static RemoteCli cli;
    private static RemoteCli.MarkerProcess marker;

    @BeforeAll
    static void boot(@TempDir Path folder) throws IOException {
        host = PlainDebian.in(folder);
        String blank = host.addDisk("blank", "");
        host.addDisk("used", "somebody's data");
        host.powerOn().awaitSsh();
        CommandResult.of(
                        "openssl",
                        "req",
                        "-x509",
                        "-newkey",
                        "rsa:2048",
                        "-noenc",
                        "-subj",
                        "/CN=localhost",
                        "-addext",
                        "subjectAltName=DNS:localhost",
                        "-keyout",
                        host.file("tls.key"),
                        "-out",
                        host.file("tls.pem"))
                .succeeded();
        playbook = new Playbook(host)
                .with("firepit_packages", BuiltArtifacts.path("deb").toString())
                .with("firepit_firecracker", BuiltArtifacts.firecracker().orElse(""))
                .with("firepit_device", blank)
                .with("firepit_api_key", API_KEY)
                .with("firepit_master_key", Base64.getEncoder().encodeToString(new byte[32]))
                .with("firepit_tls_certificate", Files.readString(folder.resolve("tls.pem")))
                .with("firepit_tls_key", Files.readString(folder.resolve("tls.key")))
                .withSetting("listen", "0.0.0.0:7480")
                .withSetting("tls.required", true);
        cli = new RemoteCli(host, API_KEY, folder.resolve("tls.pem"));
    }

    @AfterAll
    static void powerOff() {
        host.close();
    }

    @Test
    @Order(1)
    void aFaultStopsItBeforeAnyChangeAndSoDoesACheck() throws IOException {
        host.sh("modprobe --remove kvm_amd || true");
        playbook.with("firepit_allow_emulation", false).assertStopsUnchanged("This host has no KVM");
        host.sh("modprobe kvm_amd || true");
        playbook.withSetting("pool.mni", 2).assertStopsUnchanged("unknown setting, firepit.pool.mni");
        playbook.with("firepit_device", EmulatedHost.pathOfDisk("used")).assertStopsUnchanged("virtio-used holds data");

        assertThat(playbook.changes("site.yml", "--check")).isPositive();

        assertThat(host.sh("find /etc /var /usr/bin /tmp -name '*firepit*'; lsblk --output FSTYPE --noheadings"))
                .isEqualTo("ext4");
    }

    @Test
    @Order(2)
    void oneRunMakesAServingHostAndASecondChangesNothing() throws IOException {
        assertThat(playbook.changes("site.yml")).isPositive();
        marker = cli.startMarkerProcess();

        assertThat(playbook.changes("site.yml")).isZero();
        assertThat(playbook.changes("site.yml", "--check")).isZero();

        marker.assertAlive();
        assertThat(host.sh("findmnt --noheadings --output FSTYPE /var/lib/firepit"))
                .isEqualTo("btrfs");
        assertThat(host.sh("ls /var/lib/firepit")).doesNotContain("api-key", "master-key", "store.img");
    }

    @Test
    @Order(3)
    void theSandboxOutlivesItsUnitsOwnProcessAndAStopWithBrokenSettings() {
        host.sh("""
                kill $(systemctl show --value --property MainPID firepit-vms)
                echo firepit.typo=1 >>/etc/firepit/firepit.properties
                systemctl stop firepit-vms
                sed -i /typo/d /etc/firepit/firepit.properties
                systemctl start firepit
                """);

        marker.assertAlive();
    }

    @Test
    @Order(4)
    void anUpgradeThatFailsGoesBackAcrossItsMigrationAndAGoodOneStaysUnderTheSameVm() throws IOException {
        String vmm = host.vmms();
        String version = host.sh("firepit --version");

        CommandResult failed = playbook.with(
                        "firepit_packages", BuiltArtifacts.path("broken-deb").toString())
                .run("upgrade.yml");

        assertThat(failed.exitCode()).isNotZero();
        assertThat(failed.stdout())
                .contains("999.0.0 wasn't healthy, so this host is back on", "Operation not permitted");
        assertThat(host.sh("firepit --version")).isEqualTo(version);
        assertThat(host.sh("journalctl --unit firepit")).contains("the catalog is back as it was");
        marker.assertAlive();

        playbook.with("firepit_packages", BuiltArtifacts.path("next-deb").toString())
                .changes("upgrade.yml");

        assertThat(host.sh("firepit --version")).isEqualTo("firepit 999.0.0");
        assertThat(host.sh("journalctl --unit firepit")).contains("upgraded the catalog");
        marker.assertAlive();
        assertThat(host.vmms()).isEqualTo(vmm);
    }
}
