package dev.firepit.lab;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;

/** Runs a file of {@code src/test/node} against a server. */
public final class NodeTests {
    private NodeTests() {}

    public static void run(LabServer server, String file, int passes, Map<String, String> variables) {
        String folder = Installed.path("FIREPIT_TEST_NODE");
        ProcessBuilder node = server.command()
                .command("node", "--test", "--test-force-exit", "--test-reporter=spec", file)
                .directory(Path.of(folder).toFile());
        node.environment()
                .putAll(Map.of(
                        "LAB_URL", server.url().toString(), "LAB_KEY", server.key(), "LAB_BINARY", LabServer.binary()));
        node.environment().putAll(variables);
        CommandResult run = CommandResult.of(node, new byte[0], Deadlines.seconds(600));
        assertThat(run.exitCode()).as(run.stdout() + run.stderr()).isZero();
        assertThat(run.stdout()).contains("pass " + passes + "\n");
    }
}
