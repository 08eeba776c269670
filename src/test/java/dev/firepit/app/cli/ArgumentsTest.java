package dev.firepit.app.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static picocli.CommandLine.populateCommand;

import dev.firepit.app.cli.checkpoint.CheckpointCommand;
import dev.firepit.app.cli.checkpoint.DiffCommand;
import dev.firepit.app.cli.exec.ExecCommand;
import dev.firepit.app.cli.exec.RunCommand;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.sandbox.CreateCommand;
import dev.firepit.app.cli.sandbox.LsCommand;
import dev.firepit.app.cli.sandbox.UpdateCommand;
import dev.firepit.app.cli.template.TemplateBuildCommand;
import dev.firepit.app.client.ApiClient;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class ArgumentsTest {
    @Test
    void optionsAfterTheCommandBelongToIt() {
        RunCommand run = parse(RunCommand.class, "run", "-it", "ls", "-n", "--help", "--", "@file", "");
        assertThat(run.argv).containsExactly("ls", "-n", "--help", "--", "@file", "");
        assertThat(List.of(run.streams.interactive, run.streams.tty, run.streams.noStdin))
                .containsExactly(true, true, false);

        ExecCommand exec = parse(ExecCommand.class, "exec", "abc", "-u", "root", "--", "-odd", "-u", "x");
        assertThat(exec.id).isEqualTo("abc");
        assertThat(exec.process.user).isEqualTo("root");
        assertThat(exec.argv).containsExactly("-odd", "-u", "x");
    }

    @Test
    void startOnceIsLeftToTheServerUnlessItIsGivenOrRefused() {
        assertThat(populateCommand(new TemplateBuildCommand(), "app").startOnce).isNull();
        assertThat(populateCommand(new TemplateBuildCommand(), "app", "--start-once").startOnce)
                .isTrue();
        assertThat(populateCommand(new TemplateBuildCommand(), "app", "--no-start-once").startOnce)
                .isFalse();
    }

    @Test
    void misuseHasAStatusApartFromACommandsOwn() {
        assertThat(FirepitCommand.execute("run")).isEqualTo(125);
        assertThat(FirepitCommand.execute("exec", "abc")).isEqualTo(125);
        assertThat(FirepitCommand.execute("run", "--cpus", "many", "true")).isEqualTo(125);
        assertThat(FirepitCommand.execute("ls", "--all")).isEqualTo(2);
        assertThat(FirepitCommand.execute("checkpoint", "--json", "ls")).isEqualTo(2);
        assertThat(FirepitCommand.execute("update", "abc", "--ttl", "soon")).isEqualTo(2);
    }

    @Test
    void pairsSplitAtTheFirstEqualsSign() {
        var env = KeyValueOptions.env("--env", List.of("A=b=c", "EMPTY=", "PATH"));
        assertThat(env)
                .isEqualTo(ApiClient.object().put("A", "b=c").put("EMPTY", "").put("PATH", System.getenv("PATH")));
        assertThat(KeyValueOptions.labelQuery(List.of("a=b c&d", "e=%")))
                .isEqualTo("?label=a%3Db%20c%26d&label=e%3D%25");
        assertThatThrownBy(() -> KeyValueOptions.labels(List.of("team"))).hasMessageContaining("KEY=VALUE");
    }

    @Test
    void theTableHoldsNothingThatATerminalActsOn() {
        var sandbox = ApiClient.object()
                .put("id", "abc")
                .put("state", "running")
                .put("template", "base")
                .put("cpus", 1)
                .put("memoryMib", 512)
                .put("createdAt", "2030-01-01T00:00:00Z");
        sandbox.putObject("labels").put("a", "\033[31mred\033]0;title\007\r\n\u009b!");

        assertThat(LsCommand.table(List.of(sandbox), Instant.parse("2030-01-01T00:05:00Z")))
                .isEqualTo("""
                        ID   STATE    TEMPLATE  CPUS  MEMORY   AGE  EXPIRES  LABELS
                        abc  running  base      1     512 MiB  5m   never    a=red!""");
    }

    @Test
    void policyOptionsKeepWhatTheyDoNotName() {
        var old = ApiClient.object()
                .put("pauseAfterIdleSeconds", 5)
                .put("checkpointEverySeconds", 60)
                .put("keepCheckpoints", 2);

        var update = parse(UpdateCommand.class, "update", "abc", "--checkpoint-every", "never", "--no-wake");
        assertThat(update.policy.over(old)).hasToString("{\"pauseAfterIdleSeconds\":5,\"wakeOnRequest\":false}");
        var create = parse(CreateCommand.class, "create", "--wake", "--pause-after", "0");
        assertThat(create.policy.over(ApiClient.object())).hasToString("{\"wakeOnRequest\":true}");
    }

    @Test
    void aCheckpointMayBeNamedLikeASubcommand() {
        assertThat(parse(CheckpointCommand.class, "checkpoint", "abc", "--name", "create").options.name)
                .isEqualTo("create");
    }

    @Test
    void aDiffSpellsOutWhatATerminalWouldHide() {
        var item = ApiClient.object().put("change", "removed").put("path", "/é$1\nA /b\033[2K\\n" + (char) 0x202e);

        assertThat(DiffCommand.line(item)).isEqualTo("D /é$1\\nA /b\\x1b[2K\\\\n\\u{202e}");
    }

    @Test
    void theVersionComesFromTheBuild() throws IOException {
        assertThat(new FirepitCommand.Version().getVersion()[0]).matches("firepit \\d+\\.\\d+\\.\\d+.*");
    }

    private static <T> T parse(Class<T> type, String... words) {
        return type.cast(FirepitCommand.parser()
                .parseArgs(words)
                .subcommand()
                .commandSpec()
                .userObject());
    }
}
