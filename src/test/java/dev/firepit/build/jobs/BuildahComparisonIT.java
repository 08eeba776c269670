package dev.firepit.build.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Builds each of the {@link DockerfileCases} with Firepit and with buildah, and compares the two trees. */
@ExtendWith(Lab.class)
@Tag("long")
class BuildahComparisonIT {
    /** The cases that buildah can't build, with what it says. Firepit must still build them. */
    private static final Map<String, String> BEYOND_BUILDAH = Map.of(
            "modes", "Error parsing chmod +x", "mount-options", "secret should have syntax", "archives", "unpack");

    /** Describes every file, except in the folders where a builder or the guest's agent puts files of its own. */
    private static final String LIST_TREE = """
            find / -mindepth 1 \\( -path /proc -o -path /sys -o -path /dev -o -path /run -o -path /etc -o -path /tmp \\
                -o -path /usr -o -path /lost+found -o -path /bin \\) -prune -o -print | sort | while read -r path; do
                if [ -L "$path" ] || [ -d "$path" ]; then stat -c '%N %A %u:%g' "$path"
                else echo "$(stat -c '%n %A %u:%g %h' "$path") $(sha256sum <"$path")"; fi
            done
            """;

    @TempDir
    static Path folder;

    private static String base;
    private static String checksum;

    static List<String> cases() throws IOException {
        try (var names = Files.list(DockerfileCases.folder(""))) {
            return names.map(path -> path.getFileName().toString()).sorted().toList();
        }
    }

    @BeforeAll
    static void publishInputs(Internet internet) throws IOException {
        assumeTrue(System.getenv("FIREPIT_TEST_BUILDAH") != null, "scripts/test installs buildah, with micromamba");
        base = DockerfileCases.pushBase(internet);
        checksum = DockerfileCases.publishDownloads(internet, folder.resolve("repository"));
        Files.writeString(folder.resolve("token"), DockerfileCases.TOKEN);
        Files.writeString(folder.resolve("policy.json"), "{\"default\":[{\"type\":\"insecureAcceptAnything\"}]}");
    }

    @ParameterizedTest
    @MethodSource("cases")
    void bothBuildersMakeTheSameTree(String name, Internet internet) {
        String context = DockerfileCases.folder(name).toString();
        String secret = "id=token,src=" + folder.resolve("token");
        CommandResult theirs = buildah(
                "build",
                "--isolation=chroot",
                // Its default limits are higher than a process may set in a container.
                "--ulimit=nofile=1024:1024",
                "--ulimit=nproc=1024:1024",
                "--format=docker",
                "--tls-verify=false",
                "--signature-policy=" + folder.resolve("policy.json"),
                "--build-arg=BASE=" + base,
                "--build-arg=CHECKSUM=" + checksum,
                "--secret=" + secret,
                "--tag=" + name,
                context);

        String template = "case-" + name;
        internet.server()
                .cli(
                        "template",
                        "build",
                        template,
                        context,
                        "--build-arg=BASE=http://" + base,
                        "--build-arg=CHECKSUM=" + checksum,
                        "--build-secret=" + secret)
                .succeeded();
        String ourTree = internet.server()
                .cli("run", "--template", template, "--user", "root", "--", "sh", "-c", LIST_TREE)
                .succeeded()
                .stdout();
        internet.server().cli("template", "rm", template).succeeded();
        internet.takeEvents();

        if (BEYOND_BUILDAH.containsKey(name)) {
            assertThat(theirs.exitCode()).as("%s", theirs).isNotZero();
            assertThat(theirs.stderr()).contains(BEYOND_BUILDAH.get(name));
            return;
        }
        theirs.succeeded();
        String container = buildah("from", "--pull=never", "--signature-policy=" + folder.resolve("policy.json"), name)
                .succeeded()
                .stdout()
                .strip();
        String root = buildah("mount", container).succeeded().stdout().strip();
        String theirTree = CommandResult.of("chroot", root, "/bin/sh", "-c", LIST_TREE)
                .succeeded()
                .stdout();
        assertThat(ourTree.lines())
                .hasSizeGreaterThan(2)
                .containsExactlyElementsOf(theirTree.lines().toList());
    }

    private static CommandResult buildah(String... arguments) {
        var argv = new ArrayList<>(List.of(
                "unshare",
                "--mount",
                System.getenv("FIREPIT_TEST_BUILDAH"),
                "--storage-driver=vfs",
                "--root=" + folder.resolve("storage"),
                "--runroot=" + folder.resolve("run")));
        argv.addAll(List.of(arguments));
        var process = new ProcessBuilder(argv);
        // It keeps its cache mounts there.
        process.environment().put("TMPDIR", folder.toString());
        return CommandResult.of(process, new byte[0], Deadlines.BOOT);
    }
}
