package dev.firepit.app.server;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.firepit.base.host.HostInfo;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Tests the commands that work on the host itself: {@code serve}, {@code doctor}, {@code bench} and {@code down}. */
@ExtendWith(Lab.class)
@Tag("heavy")
class HostCommandsIT {
    private static CommandResult with(LabServer server, Map<String, String> settings, String... arguments) {
        ProcessBuilder command = server.command(arguments);
        command.environment().putAll(settings);
        return CommandResult.of(command, new byte[0], Deadlines.BOOT);
    }

    private static void assertRefusedInOneLine(CommandResult run, String cause) {
        assertThat(run.exitCode()).as("%s", run).isNotZero();
        assertThat(run.stderr()).hasLineCount(1).contains(cause);
    }

    @Test
    void aServerThatCannotStartSaysWhyInOneSentence(LabServer server, @TempDir Path other) {
        assertRefusedInOneLine(server.cli("serve"), "already running");
        String data = other.toString();
        assertRefusedInOneLine(
                with(
                        server,
                        Map.of(
                                "FIREPIT_DATA_DIR",
                                data,
                                "FIREPIT_LISTEN",
                                server.url().getAuthority()),
                        "serve"),
                "set FIREPIT_LISTEN");
        assertRefusedInOneLine(
                with(server, Map.of("FIREPIT_DATA_DIR", data, "FIREPIT_VMM", "xen"), "serve"),
                "auto, firecracker or qemu");
    }

    @Test
    void emulationIsRefusedBeyondLoopbackUnlessItIsAskedFor(LabServer server, @TempDir Path other) {
        assumeFalse(HostInfo.hasHardwareVirtualisation(), "needs a host that would emulate");
        var settings = new HashMap<>(Map.of("FIREPIT_DATA_DIR", other.toString(), "FIREPIT_VMM", "auto"));

        settings.put("FIREPIT_LISTEN", "0.0.0.0:0");
        assertRefusedInOneLine(with(server, settings, "serve"), "listens on 0.0.0.0");
        assertThat(with(server, settings, "doctor").stdout()).containsPattern("fault .* set FIREPIT_VMM=qemu");

        settings.put("FIREPIT_LISTEN", "localhost:0");
        with(server, settings, "doctor").succeeded();

        settings.put("FIREPIT_DATABASE_URL", "postgresql://firepit@127.0.0.1:1/firepit");
        assertRefusedInOneLine(with(server, settings, "serve"), "serves a fleet");
        assertThat(other).isEmptyDirectory();
    }

    @Test
    void aSignalLogsEveryThreadAndNoSocketPollerIsAVirtualOne(LabServer server, LabSandbox sandbox) {
        sandbox.run("true");

        assertThat(server.threadDump())
                .containsPattern("\"watching the active VMMs\" virtual \\w+(\n    at .*)*\n    at .*TriggeredJob")
                .contains("\"Read-Poller\" platform")
                .doesNotContain("SubPoller");
    }

    @Test
    void doctorPassesThisHostAndFailsOneThatIsShortOfMemory(LabServer server) {
        assertThat(server.cli("doctor", "--sandbox").succeeded().stdout())
                .contains("the guest image is built", "a sandbox ran a command");
        CommandResult run = with(server, Map.of("FIREPIT_MEMORY_RESERVE_MIB", "99999999"), "doctor");
        assertThat(run.exitCode()).isEqualTo(1);
        assertThat(run.stdout()).containsPattern("fault .* lower FIREPIT_MEMORY_RESERVE_MIB");
    }

    @Test
    @Tag("long")
    void benchMeasuresBesideALiveServerAndLeavesNothing(LabServer server) {
        var report = LabClient.parse(server.cli(
                        "bench",
                        "--json",
                        "--rounds",
                        "2",
                        "--sandboxes",
                        "1",
                        "--only",
                        "sandboxes,history,streams,burst,density,egress,diff,program")
                .succeeded()
                .stdout());
        for (String measure : List.of(
                "bareRestoreMs",
                "recordingUs",
                "poolCreateMs",
                "restoreCreateMs",
                "poolFloorMs",
                "commandMs",
                "outputMibPerSecond",
                "burstMs",
                "idleMemoryMib",
                "resumedFirstCommandMs",
                "diffWholeDiskMs",
                "versionMs",
                "residentAfterLoadMib")) {
            assertThat(report.path(measure).path("p50").asDouble()).isPositive();
            assertThat(report.path(measure).path("p99").asDouble())
                    .isGreaterThanOrEqualTo(report.path(measure).path("p90").asDouble(Double.MAX_VALUE));
        }
        assertThat(report.at("/poolHitPercent/p10").asInt()).isEqualTo(100);
        assertThat(report.at("/poolCreateMs/targets/1/percentile").asInt()).isEqualTo(99);
        assertThat(server.dataDir().resolve("bench")).doesNotExist();
    }

    @Test
    @Tag("long")
    void benchMeasuresRatesAloneAndBriefly(LabServer server) {
        var report = LabClient.parse(server.cli("bench", "--json", "--only", "rates", "--rounds", "1", "--seconds", "3")
                .succeeded()
                .stdout());
        assertThat(report.at("/bareRestoresPerSecond/p50").asDouble()).isPositive();
        assertThat(report.at("/unpooledCreatesPerSecond/ratio").asDouble()).isPositive();
        assertThat(report.at("/unpooledCreatesPerSecond/targets/0/least").asDouble())
                .isEqualTo(0.9);
        assertThat(report.at("/steadyPoolHitPercent/p50").asDouble()).isPositive();
        assertThat(report.at("/steadyPoolHitPercent/targets/0/least").asInt()).isEqualTo(95);
        assertThat(server.dataDir().resolve("bench")).doesNotExist();
    }

    @Test
    void anIdleServerExitsALostCatalogIsRefusedAndPurgeSparesOtherFiles(@TempDir Path cache) throws IOException {
        try (var server = LabServer.unstarted(Map.of("FIREPIT_IDLE_EXIT_SECONDS", "1"))) {
            server.cli("serve", "--until-idle").succeeded();
            eventually().until(() -> !Files.readString(Path.of("/proc/mounts")).contains(server.dataDir() + "/"));

            server.set("FIREPIT_IDLE_EXIT_SECONDS", "600");
            server.restartAs("serve", "--until-idle");
            server.stop();
            assertThat(server.log()).as("after a signal during the wait").doesNotContain("Exception");

            Files.move(server.dataDir().resolve("catalog.db"), server.dataDir().resolve("moved.db"));
            assertRefusedInOneLine(server.cli("serve"), "put the catalog back");

            Files.createDirectory(cache.resolve("image-0123456789abcdef"));
            Files.writeString(cache.resolve("notes"), "not ours");
            var ownCache = Map.of("FIREPIT_CACHE_DIR", cache.toString());
            assertThat(with(server, ownCache, "down", "--purge").stderr()).contains("nothing was deleted");
            assertThat(server.dataDir().resolve("api-key")).exists();
            with(server, ownCache, "down", "--purge", "--yes").succeeded();
            assertThat(server.dataDir().toFile().list()).containsExactly("moved.db");
            assertThat(cache.toFile().list()).containsExactly("notes");
        }
    }
}
