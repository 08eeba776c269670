package dev.firepit.http.e2b.interpreter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.HostFiles;
import dev.firepit.http.e2b.E2bClients;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** The template {@code code-interpreter-v1}, through E2B's clients for it. */
@Tag("long")
@ExtendWith(Lab.class)
class InterpreterIT {
    @TempDir
    Path folder;

    @Test
    void javascript(LabServer server) {
        bootTemplate(server);
        CommandResult run = E2bClients.of(server, folder)
                .run(
                        Deadlines.seconds(900),
                        "node",
                        "--test",
                        "--test-force-exit",
                        "--test-reporter=spec",
                        "interpreter.test.js");
        // It holds the timings.
        System.out.println(run.stdout());
        assertThat(run.exitCode()).as(run.stderr()).isZero();
        assertThat(run.stdout()).containsPattern("pass \\d\\d");
    }

    @Test
    void python(LabServer server) {
        bootTemplate(server);
        E2bClients clients = E2bClients.of(server, folder);
        String python = clients.folder().resolve("current/bin/python").toString();
        CommandResult run = clients.run(Deadlines.seconds(600), python, "-B", "-m", "unittest", "test_interpreter");
        assertThat(run.stderr()).contains("Ran 6 tests", "\nOK");
    }

    @Test
    void withNoPackageIndexTheFirstUseSaysWhyAndBaseStillWorks() throws IOException {
        linkBaseImage();
        var settings = Map.of("FIREPIT_CACHE_DIR", folder.toString(), "PIP_INDEX_URL", "http://127.0.0.1:9/simple");
        try (var server = LabServer.start(settings)) {
            assertThat(server.log()).doesNotContain("interpreter");

            CommandResult create = server.cli("create", "--template", "code-interpreter-v1");

            assertThat(create.exitCode()).isNotZero();
            assertThat(create.stderr()).contains("Connection refused", "PIP_INDEX_URL", "setup --interpreter");
            assertThat(server.log()).contains("code interpreter's image: downloading");
            assertThat(HostFiles.list(folder))
                    .noneMatch(entry -> entry.getFileName().toString().matches(".*(interpreter|draft).*"));
            assertThat(CommandResult.of("losetup", "--list").stdout()).doesNotContain(folder.toString());
            assertThat(server.cli("run", "--", "echo", "fine").succeeded().stdout())
                    .isEqualTo("fine\n");
        }
    }

    @Test
    void aFirstUseThatOutlastsTheSdksPatienceSaysSoInTime(@TempDir Path config) throws IOException {
        linkBaseImage();
        try (var silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
                var server = LabServer.start(Map.of(
                        "FIREPIT_CACHE_DIR",
                        folder.toString(),
                        "PIP_INDEX_URL",
                        "http://127.0.0.1:%d/simple".formatted(silent.getLocalPort())))) {
            String create = "require('@e2b/code-interpreter').Sandbox.create().catch(e => console.log(e.message))";

            assertThat(E2bClients.of(server, config)
                            .run(Deadlines.BOOT, "node", "-e", create)
                            .stdout())
                    .contains("building the template code-interpreter-v1", "try again");
        }
    }

    /** Under emulation, this can take longer than the server lets an SDK wait. */
    private static void bootTemplate(LabServer server) {
        ProcessBuilder run = server.command("run", "--template", "code-interpreter-v1", "--", "true");
        CommandResult.of(run, new byte[0], Deadlines.BOOT).succeeded();
    }

    /** Makes the folder a cache that lacks the interpreter's image. */
    private void linkBaseImage() throws IOException {
        for (Path entry :
                HostFiles.list(Path.of(System.getenv().getOrDefault("FIREPIT_CACHE_DIR", "/var/cache/firepit")))) {
            if (entry.getFileName().toString().matches("(image|initramfs)-[0-9a-f]+|firecracker-.*")) {
                Files.createSymbolicLink(folder.resolve(entry.getFileName()), entry);
            }
        }
    }
}
