package dev.firepit.app.doctor;

import static dev.firepit.lab.Deadlines.eventually;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Tests {@code firepit doctor --full}. Every secret in its settings contains the word in {@link #CANARY}. */
@ExtendWith(Lab.class)
@Tag("heavy")
class DoctorIT {
    private static final String CANARY = "canary";

    /** The settings of a fleet's host, whose database, bucket, proxy and collector are all at this address. */
    private static Map<String, String> secrets(String address) {
        return new HashMap<>(Map.of(
                "FIREPIT_API_KEY", "the-canary-api-key-0123456789",
                "FIREPIT_DATABASE_URL", "postgresql://firepit:canary1@" + address + "/firepit",
                "FIREPIT_S3_URL", "http://" + address + "/canary-bucket",
                "FIREPIT_S3_ACCESS_KEY_ID", "canary2",
                "FIREPIT_S3_SECRET_ACCESS_KEY", "canary3",
                "FIREPIT_EGRESS_PROXY", "http://proxy:canary4@" + address,
                "FIREPIT_TRACES_URL", "http://" + address + "/canary5/v1/traces"));
    }

    private static CommandResult doctor(LabServer server, Map<String, String> settings, String... arguments) {
        ProcessBuilder command = server.command(arguments);
        command.environment().putAll(settings);
        return CommandResult.of(command, new byte[0], Deadlines.BOOT.multipliedBy(2));
    }

    private static List<String> results(JsonNode report) {
        return report.path("steps")
                .valueStream()
                .map(step ->
                        step.path("name").asText() + " " + step.path("result").asText())
                .toList();
    }

    private static void assertNothingIsLeft(LabServer server) throws IOException {
        Path scratch = server.dataDir().resolve("doctor");
        assertThat(scratch).doesNotExist();
        assertThat(Files.readString(Path.of("/proc/mounts"))).doesNotContain(scratch.toString());
        eventually()
                .untilAsserted(
                        () -> assertThat(CommandResult.of("losetup", "--list").stdout())
                                .as("loop devices, which a VM that still ran would hold")
                                .doesNotContain(scratch.toString()));
    }

    @Test
    @Tag("heavy")
    void itPassesWithoutTouchingTheLiveServerOrItsFleet(LabServer server, LabSandbox sandbox) throws IOException {
        try (var outside =
                ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0))) {
            outside.configureBlocking(false);
            long pid = server.pid();
            JsonNode sandboxes = server.api().get("/sandboxes").json();

            CommandResult run = doctor(
                    server, secrets("127.0.0.1:" + outside.socket().getLocalPort()), "doctor", "--full", "--json");

            JsonNode report = LabClient.parse(run.stdout());
            assertThat(results(report))
                    .as(run.stdout())
                    .containsExactly(
                            "setup ok",
                            "server ok",
                            "create ok",
                            "commands ok",
                            "files ok",
                            "checkpoint ok",
                            "rollback ok",
                            "fork ok",
                            "suspend ok",
                            "killed-server ok",
                            "gateway ok",
                            "burst ok",
                            "delete ok",
                            "cleanup ok");
            assertThat(run.exitCode()).isZero();
            assertThat(report.path("passed").asBoolean()).isTrue();
            assertThat(report.at("/settings/firepit.database-url").asText()).isEqualTo("(hidden)");
            assertThat(run.stdout() + run.stderr()).doesNotContain(CANARY);

            assertThat(outside.accept())
                    .as("a connection to the fleet's services")
                    .isNull();
            assertThat(server.pid()).isEqualTo(pid);
            assertThat(server.api().get("/sandboxes").json()).isEqualTo(sandboxes);
            sandbox.run("true");
            assertNothingIsLeft(server);
        }
    }

    @Test
    void aStepThatFailsFailsTheCommandAndSaysWhy() throws IOException {
        var settings = secrets("127.0.0.1:1");
        // The host's checks pass, but the scratch server's budget has no room for a VM.
        settings.put("FIREPIT_MEMORY_OVERCOMMIT", "0.00001");
        try (var server = LabServer.unstarted(Map.of())) {
            CommandResult run = doctor(server, settings, "doctor", "--full");

            assertThat(run.exitCode()).as("%s", run).isEqualTo(1);
            assertThat(run.stdout())
                    .containsPattern("(?m)^ok +setup: ")
                    .containsPattern("(?m)^fault +server: .*needs 512 MiB of memory")
                    .containsPattern("(?m)^skipped +burst: ")
                    .containsPattern("(?m)^ok +cleanup: ")
                    .contains("firepit.memory.overcommit=0.00001", "booting the template", "This host failed")
                    .doesNotContain(CANARY);
            assertNothingIsLeft(server);
            assertThat(server.dataDir()).doesNotExist();
        }
    }

    @Test
    void aFaultThatQuotesASecretIsRedacted(LabServer server) {
        CommandResult run =
                doctor(server, Map.of("FIREPIT_TRACES_URL", "collector?token=canary"), "doctor", "--full", "--json");

        JsonNode report = LabClient.parse(run.stdout());
        assertThat(run.exitCode()).isEqualTo(1);
        assertThat(report.at("/checks/0/text").asText()).contains("FIREPIT_TRACES_URL");
        assertThat(results(report)).startsWith("setup skipped");
        assertThat(run.stdout() + run.stderr()).doesNotContain(CANARY);
    }

    @Test
    @Tag("long")
    void itCleansUpWhenItIsKilledOrInterruptedAndRunsOneAtATime(@TempDir Path folder) throws Exception {
        try (var server = LabServer.unstarted(Map.of())) {
            Process killed = startUntilAVmRuns(server, folder.resolve("killed"));
            assertThat(server.cli("doctor", "--full").stdout()).containsPattern("fault +setup: another ");
            killed.destroyForcibly();
            eventually()
                    .atMost(Deadlines.BOOT)
                    .until(() -> !Files.exists(server.dataDir().resolve("doctor")));
            assertNothingIsLeft(server);

            Process interrupted = startUntilAVmRuns(server, folder.resolve("interrupted"));
            interrupted.destroy();
            assertThat(interrupted.waitFor(Deadlines.BOOT.toMillis(), MILLISECONDS))
                    .isTrue();
            assertThat(interrupted.exitValue()).isEqualTo(1);
            assertThat(folder.resolve("interrupted")).content().contains("it was interrupted by SIGTERM");
            assertNothingIsLeft(server);
        }
    }

    private static Process startUntilAVmRuns(LabServer server, Path output) throws IOException {
        Process doctor = server.command("doctor", "--full")
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        eventually().atMost(Deadlines.BOOT).until(() -> {
            String[] vms = server.dataDir().resolve("doctor/store/vms").toFile().list();
            return vms != null && vms.length > 0;
        });
        return doctor;
    }
}
