package dev.firepit.app.cli.exec;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.ExitStatus;
import dev.firepit.app.cli.terminal.SignalWaiter;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

/** The {@code firepit exec} command. */
@Command(
        name = "exec",
        description = "Runs a command in a sandbox.",
        customSynopsis = "firepit exec [OPTIONS] ID [--] COMMAND [ARG...]",
        exitCodeOnInvalidInput = ExitStatus.FIREPIT_FAILED,
        exitCodeOnExecutionException = ExitStatus.FIREPIT_FAILED)
public final class ExecCommand implements Callable<Integer> {
    @Mixin
    ProcessOptions process = new ProcessOptions();

    @Mixin
    StreamOptions streams = new StreamOptions();

    @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
    String id = "";

    @Parameters(
            index = "1..*",
            arity = "1..*",
            paramLabel = "COMMAND",
            parameterConsumer = StreamOptions.RestOfLine.class,
            description = "The command and its arguments. No shell reads them.")
    List<String> argv = List.of();

    @Override
    public Integer call() {
        var invocation = streams.invocation(process, argv);
        try (var server = ServerConnection.find()) {
            String sandbox = SandboxIds.resolve(server.api(), id);
            return new ForegroundProcess(server, SignalWaiter.trap(), sandbox, invocation).run();
        }
    }
}
