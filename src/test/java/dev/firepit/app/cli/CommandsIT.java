package dev.firepit.app.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Statuses, pipes and signals of {@code run} and {@code exec}. */
@ExtendWith(Lab.class)
class CommandsIT {
    private final LabServer server;
    private final LabSandbox sandbox;

    CommandsIT(LabServer server, LabSandbox sandbox) {
        this.server = server;
        this.sandbox = sandbox;
    }

    @Test
    void exitStatusesTellWhatHappened() {
        String id = sandbox.id();
        String script = "echo $A $USER $PWD; echo oops >&2; exit 3";
        CommandResult own = server.cli("exec", "-e", "A=é=1", "-u", "root", "-w", "/tmp", id, "sh", "-c", script);
        assertThat(own.exitCode()).isEqualTo(3);
        assertThat(own.stdout()).isEqualTo("é=1 root /tmp\n");
        assertThat(own.stderr()).isEqualTo("oops\n");

        fails(124, "timeout", "exec", "--timeout", "1", id, "sleep", "600");
        fails(125, "nonesuch", "run", "--template", "nonesuch", "true");
        fails(126, "/etc/passwd", "exec", id, "/etc/passwd");
        fails(127, "nonesuch", "exec", id, "--", "nonesuch");
    }

    @Test
    void pipesCarryBinaryDataBothWaysAtOnce() {
        var data = new byte[3 << 20];
        new Random(1).nextBytes(data);

        CommandResult echoed = server.cli(data, "exec", sandbox.id(), "cat").succeeded();

        assertThat(echoed.stdoutBytes()).isEqualTo(data);
        assertThat(echoed.stderr()).isEmpty();
    }

    @Test
    void terminalsInputEndsOnceWhetherOrNotItsLastLineDoes() {
        String script = "n=$(wc -c); timeout --foreground 1 cat; echo \" $n $?\"";
        for (String input : List.of("abc", "ab\n")) {
            CommandResult run = server.cli(input.getBytes(UTF_8), "exec", "-t", sandbox.id(), "sh", "-c", script);

            assertThat(run.succeeded().stdout()).endsWith(" 3 124\r\n");
        }
    }

    @Test
    void eitherEndOfAPipeMayLeaveEarly() {
        String printed = RunningCli.bash(server, """
                exec 2>&1
                firepit exec "$1" yes endless | head -1; echo "${PIPESTATUS[0]}"
                yes input | firepit exec "$1" sh -c 'head -1; exec <&-; sleep 1'
                echo unread | { firepit exec -n "$1" cat; cat; }
                firepit exec "$1" head -c 9 <&-
                """, sandbox.id());

        assertThat(printed).isEqualTo("endless\n141\ninput\nunread\n");
        assertThat(sandbox.sh("cat /proc/[0-9]*/cmdline || true")).doesNotContain("endless");
    }

    @Test
    void ctrlCIsTheCommandsToHandleUntilTheSecond() throws IOException, InterruptedException {
        String stubborn = "trap 'echo caught' INT; echo ready; while :; do sleep 1; done # stubborn";
        try (var client = new RunningCli(server.command("exec", sandbox.id(), "sh", "-c", stubborn))) {
            client.awaitPrinted("ready");
            client.signal("INT");
            client.awaitPrinted("caught");
            client.signal("INT");
            client.awaitExit(137);
        }
        Deadlines.eventually()
                .until(() -> !sandbox.sh("cat /proc/[0-9]*/cmdline || true").contains("stubborn"));
    }

    @Test
    void runLeasesItsSandboxAndDeletesItOnSigterm() throws IOException, InterruptedException {
        String listing = "/sandboxes?label=test=sigterm";
        try (var client =
                new RunningCli(server.command("run", "--label", "test=sigterm", "sh", "-c", "echo ready; sleep 600"))) {
            client.awaitPrinted("ready");
            assertThat(server.api().get(listing).json().at("/items/0/expiresAt").asText())
                    .isNotEmpty();
            client.signal("TERM");
            client.awaitExit(143);
        }
        assertThat(server.api().get(listing).json().path("items")).isEmpty();
    }

    @Test
    void createListAndRemove() {
        String id = server.cli("create", "--label", "test=crud", "-e", "A=1", "--ttl", "3000")
                .succeeded()
                .stdout()
                .strip();

        assertThat(new LabSandbox(server.api(), id).run("printenv", "A")).isEqualTo("1\n");
        assertThat(server.cli("ls", "--label", "test=crud").succeeded().stdout())
                .matches("ID .*\n" + id + " +running +base +1 +512 MiB .* in \\d+m +test=crud\n");

        CommandResult removed = server.cli("rm", "--json", "nonesuch", id);
        assertThat(removed.exitCode()).isEqualTo(1);
        assertThat(removed.stdout()).isEqualToIgnoringWhitespace("{\"deleted\": [\"" + id + "\"]}");
        assertThat(removed.stderr()).contains("nonesuch");
        server.api().get("/sandboxes/" + id).expect(404);
    }

    private void fails(int status, String cause, String... arguments) {
        CommandResult run = server.cli(arguments);
        assertThat(run.exitCode()).as("%s", run).isEqualTo(status);
        assertThat(run.stderr()).startsWith("firepit: ").contains(cause).hasLineCount(1);
        assertThat(run.stdout()).isEmpty();
    }
}
