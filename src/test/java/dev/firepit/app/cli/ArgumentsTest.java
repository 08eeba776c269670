package dev.firepit.app.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import picocli.CommandLine.Model.CommandSpec;

/** How the root command parses a command line, and which status it gives to misuse. */
class ArgumentsTest {
    @Test
    void optionsAfterTheCommandBelongToIt() {
        CommandSpec run = parse("run", "-it", "ls", "-n", "--help", "--", "@file", "");
        assertThat(parameter(run, 0)).isEqualTo(List.of("ls", "-n", "--help", "--", "@file", ""));
        assertThat(List.of(option(run, "-i"), option(run, "-t"), option(run, "-n")))
                .containsExactly(true, true, false);

        CommandSpec exec = parse("exec", "abc", "-u", "root", "--", "-odd", "-u", "x");
        assertThat(parameter(exec, 0)).isEqualTo("abc");
        assertThat(option(exec, "-u")).isEqualTo("root");
        assertThat(parameter(exec, 1)).isEqualTo(List.of("-odd", "-u", "x"));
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
    void aCheckpointMayBeNamedLikeASubcommand() {
        assertThat(option(parse("checkpoint", "abc", "--name", "create"), "--name"))
                .isEqualTo("create");
    }

    @Test
    void theVersionComesFromTheBuild() {
        assertThat(new FirepitCommand.Version().getVersion()[0]).matches("firepit \\d+\\.\\d+\\.\\d+.*");
    }

    private static CommandSpec parse(String... words) {
        return FirepitCommand.parser().parseArgs(words).subcommand().commandSpec();
    }

    private static Object option(CommandSpec command, String name) {
        return command.findOption(name).getValue();
    }

    private static Object parameter(CommandSpec command, int index) {
        return command.positionalParameters().get(index).getValue();
    }
}
