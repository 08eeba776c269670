package dev.firepit.appliance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Inspects the host image's files without booting it. */
@Tag("appliance")
class ImageContentIT {
    private static final String PRIVATE_KEY = "-----BEGIN [A-Z ]*PRIVATE KEY-----\\s+[A-Za-z0-9+/]{40}";

    private static Path root;

    @BeforeAll
    static void unpack(@TempDir Path folder) throws IOException {
        root = folder.resolve("root");
        try (var parts = Files.newDirectoryStream(BuiltArtifacts.path("image/update"), "*.root.*")) {
            CommandResult.of(
                            "fsck.erofs",
                            "--extract=" + root,
                            parts.iterator().next().toString())
                    .succeeded();
        }
        Path guestDisk = Path.of(CommandResult.of("find", root.toString(), "-name", "base.img")
                .stdout()
                .strip());
        CommandResult.of(
                        "debugfs",
                        "-R",
                        "rdump / " + Files.createDirectory(root.resolve("guest")),
                        guestDisk.toString())
                .succeeded();
        Files.delete(guestDisk);
    }

    @Test
    void itHoldsNoCredentialAndNoMachineId() throws IOException {
        for (Path system : List.of(root, root.resolve("guest"))) {
            assertThat(system.resolve("etc/machine-id")).isEmptyFile();
            assertThat(Files.readAllLines(system.resolve("etc/shadow")))
                    .isNotEmpty()
                    .allMatch(line -> line.matches("[^:]+:[!*]+:.*"));
        }
        assertThat(root.resolve("var")).isEmptyDirectory();
        try (var files = Files.walk(root)) {
            assertThat(files.filter(Files::isRegularFile)
                            .map(file -> root.relativize(file).toString()))
                    .filteredOn(
                            name -> name.matches(
                                    ".*(ssh_host_|/authorized_keys$|/id_(rsa|ecdsa|ed25519)|/credstore[^/]*/|/(api|master)-key$|credential\\.secret).*"))
                    .isEmpty();
        }
        assertThat(CommandResult.of("mdir", "-/", "-b", "-i", BuiltArtifacts.path("image/firepit_1.raw") + "@@1M")
                        .stdout())
                .contains("firepit_1.efi")
                .doesNotContain("random-seed", "/firepit/", ".cred");
    }

    /** The planted key shows that the search can find one. */
    @Test
    void theOnlyPrivateKeysAreThoseOfLibrariesSelfTests() throws IOException {
        CommandResult.of(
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

        assertThat(CommandResult.of(search, new byte[0], Deadlines.BOOT)
                        .stdout()
                        .lines()
                        .filter(file -> !file.contains("/libgnutls.so.")))
                .containsExactlyInAnyOrder("./planted", "./usr/lib/firepit/firepit");
        try (var netty = getClass().getResourceAsStream("/io/netty/handler/ssl/OpenSsl.class")) {
            assertThat(keysIn(Files.readAllBytes(root.resolve("usr/lib/firepit/firepit"))))
                    .isEqualTo(keysIn(netty.readAllBytes()));
        }
    }

    /** The update's large files are left out, so the check fails, but only once it has accepted the signature. */
    @Test
    void theImageTrustsTheKeyThatSignedItsUpdate(@TempDir Path update) throws IOException {
        for (String name : List.of("SHA256SUMS", "SHA256SUMS.sig")) {
            Files.copy(BuiltArtifacts.path("image/update/" + name), update.resolve(name));
        }
        Path own = root.resolve("usr/lib/firepit");

        assertThat(CommandResult.of(own + "/verify-update", update.toString(), own + "/update-keys")
                        .stderr())
                .contains("aren't the ones that were signed");
    }

    private static Set<String> keysIn(byte[] program) {
        return Pattern.compile(PRIVATE_KEY + ".*")
                .matcher(new String(program, ISO_8859_1))
                .results()
                .map(MatchResult::group)
                .collect(Collectors.toSet());
    }

    @Test
    void theChecksumsHoldAndTheManifestListsTheKernelAndFirmware() throws IOException {
        for (String folder : List.of("image", "image/update")) {
            var check = new ProcessBuilder("sha256sum", "--check", "SHA256SUMS")
                    .directory(BuiltArtifacts.path(folder).toFile());
            assertThat(CommandResult.of(check, new byte[0], Deadlines.BOOT)
                            .succeeded()
                            .stdout())
                    .hasLineCount(3);
        }
        assertThat(LabClient.parse(Files.readString(BuiltArtifacts.path("image/firepit_1.manifest")))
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
