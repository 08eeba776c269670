package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.ApiClient;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Run;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("appliance")
class ImageContentIT {
    private static final String PRIVATE_KEY = "-----BEGIN [A-Z ]*PRIVATE KEY-----\\s+[A-Za-z0-9+/]{40}";

    private static Path root;

    @BeforeAll
    static void unpack(@TempDir Path folder) throws IOException {
        root = folder.resolve("root");
        try (var parts = Files.newDirectoryStream(Built.part("image/update"), "*.root.*")) {
            Run.of("fsck.erofs", "--extract=" + root, parts.iterator().next().toString())
                    .succeeded();
        }
    }

    @Test
    void itHoldsNoCredentialAndNoMachineId() throws IOException {
        assertThat(root.resolve("etc/machine-id")).isEmptyFile();
        assertThat(Files.readAllLines(root.resolve("etc/shadow")))
                .isNotEmpty()
                .allMatch(line -> line.matches("[^:]+:[!*]+:.*"));
        assertThat(root.resolve("var")).isEmptyDirectory();
        try (var files = Files.walk(root)) {
            assertThat(files.filter(Files::isRegularFile)
                            .map(file -> root.relativize(file).toString()))
                    .noneMatch(
                            name -> name.matches(
                                    ".*(ssh_host_|/authorized_keys$|/id_(rsa|ecdsa|ed25519)|/credstore|/(api|master)-key$|credential\\.secret).*"));
        }
        assertThat(Run.of("mdir", "-/", "-b", "-i", Built.part("image/firepit_1.raw") + "@@1M")
                        .stdout())
                .contains("firepit_1.efi")
                .doesNotContain("random-seed", "/firepit/", ".cred");
    }

    /** This reads the guest's disk too. The planted key shows that the search can find one. */
    @Test
    void noFileHoldsAPrivateKey() {
        Run.of(
                        "ssh-keygen",
                        "-q",
                        "-t",
                        "ed25519",
                        "-N",
                        "",
                        "-f",
                        root.resolve("planted").toString())
                .succeeded();
        var search = new ProcessBuilder("grep", "-r", "-l", "-a", "-z", "-P", "-e", PRIVATE_KEY, ".")
                .directory(root.toFile());
        search.environment().put("LC_ALL", "C");

        assertThat(Run.of(search, new byte[0], Deadlines.BOOT).stdout().lines()).containsExactly("./planted");
    }

    @Test
    void theChecksumsHoldAndTheManifestListsTheKernelAndFirmware() throws IOException {
        for (String folder : List.of("image", "image/update")) {
            var check = new ProcessBuilder("sha256sum", "--check", "SHA256SUMS")
                    .directory(Built.part(folder).toFile());
            assertThat(Run.of(check, new byte[0], Deadlines.BOOT).succeeded().stdout())
                    .hasLineCount(3);
        }
        assertThat(ApiClient.parse(Files.readString(Built.part("image/firepit_1.manifest")))
                        .path("packages")
                        .findValuesAsText("name"))
                .contains(
                        "firepit",
                        "linux-image-amd64",
                        "intel-microcode",
                        "amd64-microcode",
                        "firmware-bnx2x",
                        "firmware-qlogic");
    }
}
