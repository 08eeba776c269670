package dev.firepit.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.util.Collections;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Takes one sandbox through every state command, on a data folder of its own since that includes {@code down}. */
@Tag("heavy")
class StateCommandsIT {
    @Test
    void aSandboxSleepsBranchesAndOutlivesItsServer() throws IOException, InterruptedException {
        try (var server = LabServer.start(Map.of("FIREPIT_POOL_MAX", "0"))) {
            String id = out(server, "create", "--suspend-after", "3000", "--checkpoint-every", "3000", "--ttl", "3000");
            JsonNode updated = LabClient.parse(
                    out(server, "update", id, "--checkpoint-every", "0", "--wake", "--ttl", "never", "--json"));
            assertThat(updated.path("policy")).hasToString("{\"suspendAfterIdleSeconds\":3000,\"wakeOnRequest\":true}");
            assertThat(updated.has("expiresAt")).isFalse();

            execWaitsOutASuspendAndADown(server, id);
            String clean = rollBackAndFork(server, id);
            diff(server, id, clean);

            out(server, "rm", id);
            CommandResult booted = server.cli("run", "--checkpoint", clean, "--from-disk", "cat", "note")
                    .succeeded();
            assertThat(booted.stdout()).isEqualTo("clean\n");
            assertThat(booted.stderr()).startsWith("firepit: sandbox ").hasLineCount(1);
            assertThat(out(server, "checkpoint", "rm", clean)).isEqualTo(clean);
            assertThat(out(server, "checkpoint", "ls", id, "-q"))
                    .hasLineCount(1)
                    .doesNotContain(clean);
        }
    }

    /** The sandbox's policy wakes it on request, so any careless call of the waiting client would. */
    private static void execWaitsOutASuspendAndADown(LabServer server, String id)
            throws IOException, InterruptedException {
        String script = "echo one; read a; echo $a; read b; echo $b; exit 7";
        try (var client = new RunningCli(server.command("exec", id, "sh", "-c", script))) {
            client.awaitPrinted("one");
            assertThat(out(server, "pause", id)).isEqualTo(id);
            client.type("two\n");
            client.awaitPrinted("is paused; waiting");
            CommandResult again = server.cli("pause", id);
            assertThat(again.exitCode()).isEqualTo(1);
            assertThat(again.stderr()).contains("which is paused");
            out(server, "resume", id);
            client.awaitPrinted("two");

            assertThat(out(server, "suspend", id, "--json")).contains("\"suspended\"");
            client.awaitPrinted("is suspended; waiting");
            client.type("three\n");
            assertThat(out(server, "ls")).containsPattern(id + " +suspended");
            out(server, "down");
            assertThat(server.vmms()).isEmpty();

            assertThat(server.cli("resume", id).succeeded().stderr()).contains("starting a server");
            client.awaitExit(7);
            assertThat(client.printed()).containsOnlyOnce("is suspended");
            assertThat(client.printed().lines().filter(line -> !line.startsWith("firepit: ")))
                    .containsExactly("one", "two", "three");
        }
    }

    /** Returns the first checkpoint. */
    private static String rollBackAndFork(LabServer server, String id) {
        var sandbox = server.api().sandbox(id);
        sandbox.sh("echo clean >note; touch old");
        String clean = out(server, "checkpoint", id, "--name", "clean");
        sandbox.sh("echo broken >note; rm old; touch $'new\\nline'");

        CommandResult back = server.cli("rollback", id, "clean").succeeded();
        String left = back.stdout().strip();
        assertThat(back.stderr()).contains("rollback " + id + " " + left + "`");
        String child = out(server, "fork", id, "-n", "1", "--label", "role=child", "--ttl", "3000");
        assertThat(server.api().sandbox(child).run("cat", "note")).isEqualTo("clean\n");
        String disk = out(server, "checkpoint", "create", child, "--disk", "--label", "keep=yes");
        assertThat(out(server, "rollback", id, left, "--no-save")).isEmpty();
        assertThat(sandbox.run("cat", "note")).isEqualTo("broken\n");

        assertThat(out(server, "checkpoint", "ls", child))
                .matches(
                        "ID .*\n\\* %s +clean +full +request .*iB\n├─\\* %s +- +full +rollback .* %s\n\\* %s +- +disk .* %s"
                                .formatted(clean, left, id, disk, child));
        assertThat(out(server, "checkpoint", "ls", "--label", "keep=yes", "-q")).isEqualTo(disk);
        server.api().sandbox(child).delete();
        return clean;
    }

    private static void diff(LabServer server, String id, String clean) {
        assertThat(out(server, "diff", clean, "--path", "/home/user").lines())
                .contains("A /home/user/new\\nline", "C /home/user/note", "D /home/user/old");
        String left = server.api().sandbox(id).get().path("checkpoint").asText();
        CommandResult cut = server.cli("diff", clean, left, "--limit", "1").succeeded();
        assertThat(cut.stdout()).hasLineCount(1);
        assertThat(cut.stderr()).contains("truncated");
        String path = server.api().sandbox(id).path("");
        server.api().patch(path, Map.of("name", "clean")).expect(200);
        assertThat(server.cli("diff", left, "clean").stderr()).contains("names both sandbox " + id);
        server.api().patch(path, Collections.singletonMap("name", null)).expect(200);
    }

    private static String out(LabServer server, String... arguments) {
        return server.cli(arguments).succeeded().stdout().strip();
    }
}
