package dev.firepit.app.cli.exec;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.client.ApiClient;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say as whom, where and with which variables a process starts. */
public final class ProcessOptions {
    @Option(
            names = {"-e", "--env"},
            paramLabel = "KEY[=VALUE]",
            description = "A variable to set; a bare KEY passes its value here. Repeatable.")
    List<String> env = new ArrayList<>();

    @Option(
            names = {"-u", "--user"},
            paramLabel = "USER",
            description = "The account to run as (default: the template's).")
    public @Nullable String user;

    @Option(
            names = {"-w", "--workdir"},
            paramLabel = "DIR",
            description = "The folder to start in (default: the template's, or the account's home).")
    @Nullable
    String workdir;

    ObjectNode request() {
        var request = ApiClient.object().put("user", user).put("cwd", workdir);
        request.set("env", KeyValueOptions.env("--env", env));
        return request.removeNulls();
    }
}
