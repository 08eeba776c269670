package dev.firepit.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Runs {@code docs/examples} as the manual says to. */
@ExtendWith(Lab.class)
class ExamplesIT {
    private static ProcessBuilder shell(LabServer server, String script, String example) {
        ProcessBuilder shell = server.command()
                .command(
                        "bash",
                        "-ec",
                        script,
                        Internet.resource("examples/" + example).toString());
        shell.environment()
                .merge("PATH", Path.of(LabServer.binary()).getParent().toString(), (old, own) -> own + ":" + old);
        return shell;
    }

    private static String printed(ProcessBuilder example) {
        return CommandResult.of(example, new byte[0], Deadlines.BOOT)
                .succeeded()
                .stdout();
    }

    @Test
    void theFixWhoseTestsPassIsKept(LabServer server) {
        assertThat(printed(shell(server, "bash \"$0\"", "two-fixes.sh")).lines())
                .containsExactly("s|//|%| fails", "s|//|/| passes", "def mean(xs): return sum(xs) / len(xs)");
    }

    @Test
    void theApiGetsAKeyThatTheSandboxNeverSees(Internet internet) {
        assertThat(printed(
                        shell(internet.server(), "API_TOKEN=the-real-token bash \"$0\" a.test /user", "hidden-key.sh")))
                .contains("the sandbox sees ")
                .doesNotContain("the-real-token");
        assertThat(internet.seen("http"))
                .map(seen -> seen.at("/headers/authorization").asText())
                .containsExactly("Bearer the-real-token");
    }

    @Test
    void aJobWaitsForApprovalWhileSuspended(LabServer server) throws Exception {
        try (var example = new RunningCli(shell(server, "bash \"$0\"", "approval.sh"))) {
            example.awaitPrinted("Approve?");
            assertThat(server.api()
                            .items("/sandboxes?newestFirst=true")
                            .getFirst()
                            .path("state")
                            .asText())
                    .isEqualTo("suspended");
            example.type("y\n");
            example.awaitExit(0);
            assertThat(example.printed()).matches("(plan \\d+)\n.*\ncarried out \\1\n");
        }
    }

    @Test
    void aProgramForE2bRunsUnchanged(LabServer server, @TempDir Path home) {
        assumeTrue(System.getenv("FIREPIT_TEST_E2B") != null, "the nested host has none of E2B's clients");
        ProcessBuilder example = shell(
                server, "eval \"$(firepit e2b env)\"; \"$FIREPIT_TEST_E2B/current/bin/python\" \"$0\"", "from_e2b.py");
        example.environment().put("XDG_CONFIG_HOME", home.toString());
        example.environment().put("FIREPIT_TEST_E2B", System.getenv("FIREPIT_TEST_E2B"));
        assertThat(printed(example)).isEqualTo("42\n");
    }
}
