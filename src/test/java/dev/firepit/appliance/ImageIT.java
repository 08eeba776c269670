package dev.firepit.appliance;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.io.TempDir;

/** Follows one host that boots the image. The tests share it and run in order, because each boot takes minutes. */
@Tag("appliance")
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ImageIT {
    private static final String IDENTITY =
            "cat /etc/machine-id /etc/ssh/ssh_host_ed25519_key.pub /var/lib/firepit/{api,master}-key; firepit ca --fingerprint";
    private static final String VERSIONS = ". /usr/lib/os-release; echo $IMAGE_VERSION $(firepit --version)";

    private static EmulatedHost host;
    private static RemoteCli cli;
    private static RemoteCli.MarkerProcess marker;

    @BeforeAll
    static void bootAndCreateFromOutside(@TempDir Path folder) throws IOException {
        host = ImageHosts.withCloudInit(folder).powerOn();
        host.awaitConsole(0, ImageHosts.READY);
        cli = RemoteCli.of(host);
        marker = cli.startMarkerProcess();
    }

    @AfterAll
    static void powerOff() {
        host.close();
    }

    @Test
    @Order(1)
    void theConsoleShowsTheAddressAndTheFingerprintOfTheCaThatClientsTrust() {
        String printed = CommandResult.of(
                        "openssl",
                        "x509",
                        "-noout",
                        "-fingerprint",
                        "-sha256",
                        "-in",
                        cli.authority().toString())
                .succeeded()
                .stdout();

        assertThat(host.console())
                .contains("https://192.0.2.15:7480", printed.strip().replaceFirst(".*=", ""));
        marker.assertAlive();
    }

    @Test
    @Order(2)
    void theSystemIsReadOnlyAndTheStateFillsTheDisk() {
        assertThat(host.ssh("touch /usr/x").stderr()).contains("Read-only file system");
        assertThat(host.sh("df --block-size=1G --output=fstype,size /var/lib/firepit"))
                .containsPattern("btrfs +18");
        assertThat(host.sh("hostname; basename $(readlink /sys/class/net/en*/device/driver)"))
                .isEqualTo("seeded\ne1000e");
        assertThat(host.sh("systemctl is-system-running --wait || systemctl --failed"))
                .isEqualTo("running");
        assertThat(host.sh(
                        "cd /usr/lib/systemd/system; systemd-analyze verify --man=no *firepit*.{service,mount} 2>&1"))
                .isEmpty();
    }

    @Test
    @Order(3)
    void itIsHardenedAndOpensOnlyKeyedSshAndTls() {
        String doctor = host.sh("firepit doctor");
        // The emulator has neither ECC nor microcode.
        assertThat(doctor.lines().filter(line -> !line.startsWith("ok")))
                .allMatch(line -> line.matches("warning .*(ECC|emulation|microcode).*"));
        assertThat(doctor)
                .contains(BuiltArtifacts.firecracker().isPresent() ? "run under Firecracker" : "QEMU's emulation");
        assertThat(
                        host.sh(
                                "ss --listening --tcp --numeric --no-header | awk '$4 !~ /^127/ { sub(/.*:/, \"\", $4); print $4 }' | sort -u"))
                .isEqualTo("22\n7480");
        assertThat(host.sh("sshd -T")).contains("authenticationmethods publickey\n", "permitrootlogin no\n");
        assertThat(CommandResult.of("curl", "--silent", "http://127.0.0.1:%d/health".formatted(host.apiPort()))
                        .stdout())
                .contains("takes no plain HTTP");
    }

    @Test
    @Order(4)
    void restartingTheServiceLeavesTheVmRunningInItsOwnUnit() {
        String vmm = host.vmms();
        assertThat(host.sh("cat /proc/%s/cgroup".formatted(vmm))).contains("/firepit-vms.service/");

        if (BuiltArtifacts.firecracker().isPresent()) {
            assertThat(host.sh("cat /proc/$(pgrep kvm-pit)/cgroup")).endsWith("/firepit-vms.service/timers");
        }

        host.sh("systemctl restart firepit");

        marker.assertAlive();
        assertThat(host.vmms()).isEqualTo(vmm);
    }

    @Test
    @Order(5)
    @Tag("long")
    void aRebootKeepsTheSandboxsProcess() {
        String boot = host.sh("cat /proc/sys/kernel/random/boot_id");

        ImageHosts.reboot(host);

        assertThat(host.sh("cat /proc/sys/kernel/random/boot_id")).isNotEqualTo(boot);
        marker.assertAlive();
    }

    @Test
    @Order(6)
    @Tag("long")
    void aCheckpointSurvivesAPowerCutRightAfterIt() throws IOException {
        cli.firepit("exec", marker.sandbox(), "touch", "/dev/shm/since-the-reboot");
        String checkpoint = cli.firepit("checkpoint", marker.sandbox());
        host.cutPower();

        host.powerOn().awaitConsole(0, ImageHosts.READY);

        assertThat(cli.firepit("ls")).contains("stopped");
        cli.firepit("rollback", marker.sandbox(), checkpoint, "--no-save");
        marker.assertAlive();
        assertThat(cli.firepit("exec", marker.sandbox(), "ls", "/dev/shm")).isEqualTo("since-the-reboot");
    }

    @Test
    @Order(7)
    @Tag("long")
    void theWatchdogReplacesAServerThatHangs() {
        String hung = host.sh("systemctl show --value --property MainPID firepit");
        int seen = host.console().length();

        host.sh("kill -STOP " + hung);

        host.awaitConsole(seen, ImageHosts.READY);
        assertThat(host.sh("journalctl --boot --unit firepit")).contains("Watchdog timeout");
        marker.assertAlive();
    }

    @Test
    @Order(8)
    @Tag("long")
    void theConfinedServerRunsTheGatewayAndBuildsATemplateFromAnImage(@TempDir Path folder) throws IOException {
        cli.firepit("exec", marker.sandbox(), "curl", "--silent", "http://203.0.113.9/");
        eventually()
                .until(() -> cli.firepit("network", "log", marker.sandbox(), "--refused")
                        .contains("203.0.113.9"));

        Path archive = Files.write(
                folder.resolve("image.tar"), LabImage.busybox().ociArchive().bytes());

        cli.firepit("template", "build", "small", "--image", archive.toString());

        assertThat(cli.firepit("run", "--template", "small", "--", "ls", "/bin"))
                .contains("busybox")
                .doesNotContain("python");
    }

    @Test
    @Order(9)
    @Tag("long")
    void anotherHostOfTheSameImageSharesNoKey(@TempDir Path folder) throws IOException {
        String settings = BuiltArtifacts.settingsText() + "  firepit.domain = sandboxes.test\n";
        var files = Map.of("firepit.properties", settings, "state-disk", EmulatedHost.pathOfDisk("state") + "\n");
        try (EmulatedHost other = ImageHosts.withBootFiles(folder, "8G", files)) {
            String disk = other.addDisk("state", "");
            other.powerOn().awaitConsole(0, ImageHosts.READY);

            assertThat(other.sh(IDENTITY).lines().map(line -> line.replaceFirst(" root@.*", "")))
                    .hasSize(5)
                    .noneMatch(host.sh(IDENTITY)::contains);
            assertThat(other.sh("firepit e2b env")).contains("sandboxes.test");
            assertThat(other.sh("findmnt --noheadings --output SOURCE /var")).isEqualTo(other.sh("realpath " + disk));
        }
    }

    @Test
    @Order(10)
    @Tag("long")
    void anUpdateThatMigratesTheCatalogAndThenFailsFallsBack() {
        String before = host.sh(VERSIONS);
        host.upload(BuiltArtifacts.path("broken-image/update"), "/var/tmp/update");
        host.sh("firepit-update /var/tmp/update; rm -r /var/tmp/update");

        assertThat(ImageHosts.reboot(host)).contains("Firepit 2 has stopped", "Firepit 1 is ready");

        assertThat(host.sh(VERSIONS)).isEqualTo(before);
        assertThat(host.sh("journalctl --boot --unit firepit")).contains("the catalog is back as it was");
        marker.assertAlive();
    }

    @Test
    @Order(11)
    @Tag("long")
    void thePlaybooksUpdateAndConfigureItAndItKeepsItsState() throws IOException {
        String identity = host.sh(IDENTITY);
        var playbook = new Playbook(host).withSetting("domain", "played.test");

        playbook.with(
                        "firepit_image_update",
                        BuiltArtifacts.path("next-image/update").toString())
                .changes("upgrade.yml");

        assertThat(host.sh(VERSIONS)).isEqualTo("3 firepit 999.0.0");
        assertThat(host.sh("/usr/lib/systemd/systemd-bless-boot")).isEqualTo("good");
        assertThat(host.sh(IDENTITY)).isEqualTo(identity);
        assertThat(playbook.changes("site.yml")).isPositive();
        assertThat(playbook.changes("site.yml")).isZero();
        assertThat(host.sh("firepit e2b env")).contains("played.test");
        marker.assertAlive();
    }

    @Test
    @Order(12)
    @Tag("long")
    void theFullCheckPassesBesideItsSandbox(@TempDir Path reports) throws IOException {
        new Playbook(host).with("firepit_reports", reports.toString()).changes("doctor.yml");

        assertThat(reports.resolve("lab.txt")).content().contains("burst: ").endsWith("This host passed.\n");
        marker.assertAlive();
    }

    @Test
    @Order(13)
    @Tag("long")
    void connectionTrackingGrowsWithTheMemoryAndLeavesOutSshAndTheApi() {
        String size = "cat /proc/sys/net/netfilter/nf_conntrack_max";
        assertThat(host.sh(size)).isEqualTo("262144");
        assertThat(host.sh("""
                        echo "MemTotal: $((64 << 20)) kB" >/run/meminfo
                        unshare --mount sh -ec 'mount --bind /run/meminfo /proc/meminfo; /usr/lib/firepit/size-conntrack'
                        """ + size)).isEqualTo("1048576");

        CommandResult.of("curl", "--silent", "http://127.0.0.1:%d/health".formatted(host.apiPort()))
                .succeeded();

        // The datagram stands for the host's own outbound flows, such as the gateway's, which are tracked.
        assertThat(host.sh("echo >/dev/udp/192.0.2.2/9; cat /proc/net/nf_conntrack"))
                .contains("dport=9 ")
                .doesNotContain("port=22 ", "port=7480 ", "src=127.");
    }

    /** This comes last, because the update that it installs can't boot. */
    @Test
    @Order(14)
    @Tag("long")
    void onlyAnUpdateThatATrustedKeySignedIsInstalled(@TempDir Path folder) throws IOException {
        SmallUpdate update = SmallUpdate.in(folder.resolve("update"));
        Path stranger = SmallUpdate.newKey(folder.resolve("stranger"));
        String installed = "ls $(bootctl --print-esp-path)/EFI/Linux";

        assertThat(install(update).stderr()).contains("isn't signed;");
        assertThat(install(update.signedBy(stranger)).stderr()).contains("isn't signed by a key in /usr/lib/firepit");
        assertThat(host.sh(installed)).doesNotContain("firepit_9");

        install(update.signedBy(BuiltArtifacts.path("signing-key"))).succeeded();
        assertThat(host.sh(installed)).contains("firepit_9");

        host.sh("echo '%s' >/etc/firepit/update-keys"
                .formatted(Files.readString(Path.of(stranger + ".pub")).strip()));
        assertThat(install(update).stderr()).contains("isn't signed by a key in /etc/firepit/update-keys");
        install(update.signedBy(stranger)).succeeded();
    }

    private static CommandResult install(SmallUpdate update) {
        host.upload(update.folder(), "/var/tmp/small");
        return host.ssh("trap 'rm -r /var/tmp/small' EXIT; firepit-update /var/tmp/small");
    }
}
