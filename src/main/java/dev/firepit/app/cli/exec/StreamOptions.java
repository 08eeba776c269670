package dev.firepit.app.cli.exec;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.Terminal;
import java.util.List;
import java.util.Stack;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.IParameterConsumer;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;

/** The options of {@code run} and {@code exec} that say how the command is tied to this process. */
final class StreamOptions {
    @Option(
            names = {"-i", "--interactive"},
            description = "Forward input from the terminal. A pipe or a file is forwarded anyway.")
    boolean interactive;

    @Option(
            names = {"-n", "--no-stdin"},
            description = "Forward no input, and leave it unread.")
    boolean noStdin;

    @Option(
            names = {"-t", "--tty"},
            description = "Give the command a terminal.")
    boolean tty;

    @Option(names = "--timeout", paramLabel = "SECONDS", description = "Kill the command after this long.")
    @Nullable
    Integer timeout;

    /** Builds the request, refusing what can't work before any sandbox is made for it. */
    Invocation invocation(ProcessOptions process, List<String> argv) {
        if (interactive && noStdin) {
            throw FirepitException.invalid("--no-stdin", "it is the opposite of -i; drop one of them");
        }
        if (interactive && tty && !Terminal.isInput()) {
            throw FirepitException.invalid("-it", "standard input isn't a terminal; drop -t");
        }
        if (timeout != null && timeout < 1) {
            throw FirepitException.invalid("--timeout", "give at least 1 second, or leave it out for no limit");
        }

        boolean input = interactive ? StandardStreams.isInputOpen() : !noStdin && StandardStreams.isInputRedirected();
        return new Invocation(process.request(argv, null, timeout, input, tty), input, tty, interactive && tty);
    }

    /** Takes the command and all after it, so that its options aren't read as Firepit's. */
    static final class RestOfLine implements IParameterConsumer {
        @Override
        @SuppressWarnings("JdkObsolete") // picocli's interface has the Stack.
        public void consumeParameters(Stack<String> words, ArgSpec parameter, CommandSpec command) {
            parameter.setValue(List.copyOf(words.reversed()));
            words.clear();
        }
    }
}
