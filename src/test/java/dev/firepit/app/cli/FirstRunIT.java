package dev.firepit.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.app.cli.terminal.BackgroundTask;
import dev.firepit.base.host.DataFolder;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A new user's first commands, as one test, since each fresh data folder costs a kernel boot. */
class FirstRunIT {
    private static final Pattern HINT = Pattern.compile("`([^`]+)`");
    private static final String STARTED = "starting a server in the background";

    @Test
    void fromNoServerToNoServer() throws IOException, InterruptedException {
        try (var server = LabServer.unstarted(Map.of("FIREPIT_POOL_MAX", "0"))) {
            assertThat(server.cli("ls").succeeded().stdout()).startsWith("ID ").hasLineCount(1);
            assertThat(server.dataDir().resolve("catalog.db")).doesNotExist();
            String serveHint = hint(server.cli("resume", "abc"));
            assertThat(serveHint).contains("FIREPIT_DATA_DIR=" + server.dataDir() + " ");
            String downHint = severalRunsStartOneServer(server);

            assertThat(RunningCli.bash(server, hint(server.cli("exec", "Bad.Id", "true"))))
                    .startsWith("ID ")
                    .hasLineCount(1);
            assertThat(RunningCli.bash(server, hint(server.cli("run", "--nonesuch", "true"))))
                    .contains("--timeout");

            try (var _ = outputGoesOnAfterTheServerIsReplaced(server, serveHint)) {
                ctrlCDuringTheCreateLeavesNothing(server);
                ProcessHandle serving = ProcessHandle.of(server.pid()).orElseThrow();
                RunningCli.bash(server, downHint);
                Deadlines.eventually().until(() -> !serving.isAlive());
            }
        }
    }

    private static String severalRunsStartOneServer(LabServer server) {
        List<CompletableFuture<CommandResult>> started = Stream.generate(
                        () -> BackgroundTask.call(() -> server.cli("run", "--", "python3", "-c", "print(6*7)")))
                .limit(3)
                .toList();
        List<CommandResult> runs = started.stream().map(CompletableFuture::join).toList();

        assertThat(runs).allSatisfy(run -> assertThat(run.succeeded().stdout()).isEqualTo("42\n"));
        List<String> notices = runs.stream()
                .flatMap(run -> run.stderr().lines())
                .filter(line -> line.contains(STARTED))
                .toList();
        assertThat(notices).hasSize(1);
        return hint(notices.getFirst());
    }

    /** Returns the new server, which listens on another port. */
    private static RunningCli outputGoesOnAfterTheServerIsReplaced(LabServer server, String serveHint)
            throws IOException, InterruptedException {
        String script = "echo one; sleep 1; echo two; read last; echo $last; exit 7";
        try (var client = new RunningCli(server.command("run", "sh", "-c", script))) {
            client.awaitPrinted("one");
            ProcessHandle first = ProcessHandle.of(server.pid()).orElseThrow();
            first.destroyForcibly();
            client.awaitPrinted("lost the server");
            client.type("three\n");
            // Its lock is free only once all its threads have gone.
            Deadlines.eventually().until(() -> {
                var free = new DataFolder(server.dataDir()).tryLock();
                free.ifPresent(DataFolder.Lock::close);
                return free.isPresent();
            });

            var second = new RunningCli(RunningCli.script(server, serveHint));
            client.awaitExit(7);
            assertThat(client.printed().lines().filter(line -> !line.startsWith("firepit: ")))
                    .containsExactly("one", "two", "three");
            return second;
        }
    }

    /** A new size boots a kernel, which leaves time to interrupt. */
    private static void ctrlCDuringTheCreateLeavesNothing(LabServer server) throws IOException, InterruptedException {
        try (var client = new RunningCli(server.command("run", "--memory", "256", "sleep", "600"))) {
            Deadlines.eventually().until(() -> !server.vmms().isEmpty());
            client.signal("INT");
            client.awaitExit(130);
        }
        assertThat(server.api().get("/sandboxes").json().path("items")).isEmpty();
    }

    private static String hint(CommandResult failed) {
        assertThat(failed.exitCode()).as("%s", failed).isNotZero();
        assertThat(failed.stderr()).hasLineCount(1);
        return hint(failed.stderr());
    }

    private static String hint(String message) {
        return HINT.matcher(message).results().findFirst().orElseThrow().group(1);
    }
}
