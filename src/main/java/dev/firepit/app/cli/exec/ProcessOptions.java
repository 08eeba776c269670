package dev.firepit.app.cli.exec;

import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.http.api.process.Command;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say as whom, where and with which variables a process starts. */
final class ProcessOptions {
    @Option(
            names = {"-e", "--env"},
            paramLabel = "KEY[=VALUE]",
            description = "A variable to set; a bare KEY passes its value here. Repeatable.")
    List<String> env = new ArrayList<>();

    @Option(
            names = {"-u", "--user"},
            paramLabel = "USER",
            description = "The account to run as (default: the template's).")
    @Nullable
    String user;

    @Option(
            names = {"-w", "--workdir"},
            paramLabel = "DIR",
            description = "The folder to start in (default: the template's, or the account's home).")
    @Nullable
    String workdir;

    /** Builds the request for a command, given as {@code argv} or as {@code shell}. With neither, it is a login shell. */
    Command request(
            @Nullable List<String> argv,
            @Nullable String shell,
            @Nullable Integer timeoutSeconds,
            @Nullable Boolean openStdin,
            boolean tty) {
        Map<String, String> variables = KeyValueOptions.env("--env", env);
        if (tty) {
            // Not this process's TERM, because the guest may have no terminfo entry for it.
            variables.putIfAbsent("TERM", "xterm-256color");
        }
        return new Command(
                argv,
                shell,
                user,
                workdir,
                variables,
                timeoutSeconds,
                null,
                openStdin,
                tty ? Invocation.windowSize() : null);
    }
}
