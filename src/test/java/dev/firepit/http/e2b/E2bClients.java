package dev.firepit.http.e2b;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Installed;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** E2B's own clients, as {@code scripts/lib/e2b.sh} installs them, with the variables that point them at a server. */
public record E2bClients(Path folder, Map<String, String> variables) {
    public static E2bClients of(LabServer server, Path home) {
        String folder = Installed.path("FIREPIT_TEST_E2B");
        ProcessBuilder env = server.command("e2b", "env", "--json");
        env.environment().put("XDG_CONFIG_HOME", home.toString());
        var variables = new HashMap<>(Map.of("HOME", home.toString(), "NO_UPDATE_NOTIFIER", "1", "NO_COLOR", "1"));
        LabClient.parse(CommandResult.of(env, new byte[0], Deadlines.STEP)
                        .succeeded()
                        .stdout())
                .forEachEntry((name, value) -> variables.put(name, value.asText()));
        return new E2bClients(Path.of(folder), variables);
    }

    /** Over {@code https} the clients speak HTTP/2, and over {@code http} HTTP/1.1. */
    void useScheme(String scheme) {
        variables.replaceAll((_, value) -> value.replaceFirst("^http:", scheme + ":"));
    }

    public CommandResult run(Duration deadline, String... command) {
        var builder = new ProcessBuilder(command).directory(folder.toFile());
        builder.environment().keySet().removeIf(name -> name.startsWith("E2B_"));
        builder.environment().putAll(variables);
        return CommandResult.of(builder, new byte[0], deadline);
    }
}
