package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "secret",
        description = "Keeps credentials that sandboxes can use but never read.",
        subcommands = {
            SecretCommand.Put.class,
            SecretCommand.Rotate.class,
            SecretCommand.Ls.class,
            SecretCommand.Rm.class
        })
public final class SecretCommand {
    @Command(
            name = "set",
            description =
                    "Makes or replaces a secret, reading its value from standard input. By default it is sent as a bearer token.")
    static final class Put implements Runnable {
        @Parameters(paramLabel = "NAME", description = "The secret's name.")
        String name = "";

        @Option(
                names = "--host",
                required = true,
                paramLabel = "RULE",
                description =
                        "The requests that carry it, such as api.example.com or 'POST example.com/v1'. Repeatable.")
        List<String> hosts = new ArrayList<>();

        @Option(names = "--basic-user", paramLabel = "USER", description = "Send it as this user's password.")
        @Nullable
        String basicUser;

        @Option(
                names = "--header",
                paramLabel = "HEADER",
                description = "Send it in this header, such as 'X-Api-Key: {secret}'.")
        @Nullable
        String header;

        @Option(
                names = "--env",
                paramLabel = "VARIABLE",
                description = "Give sandboxes a placeholder in this variable, which is swapped for it in headers.")
        @Nullable
        String env;

        @Option(names = "--in-url", description = "Swap the placeholder in the path and query too.")
        boolean inUrl;

        @Option(names = "--json", description = "Print the secret, without its value, as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name);
            var request = ApiClient.object()
                    .put("value", SecretInput.read())
                    .put("basicUser", basicUser)
                    .put("header", header)
                    .put("env", env)
                    .put("inUrl", inUrl);
            hosts.forEach(request.putArray("hosts")::add);
            try (var server = ServerConnection.findOrStart()) {
                JsonNode secret = server.api().put(route, request);
                Printer.line(json ? secret.toPrettyString() : name);
            }
        }
    }

    @Command(name = "rotate", description = "Replaces a secret's value with the one on standard input.")
    static final class Rotate implements Runnable {
        @Parameters(paramLabel = "NAME", description = "The secret's name.")
        String name = "";

        @Option(names = "--json", description = "Print the secret, without its value, as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name) + "/rotate";
            var request = ApiClient.object().put("value", SecretInput.read());
            try (var server = ServerConnection.find()) {
                JsonNode secret = server.api().post(route, request);
                Printer.line(json ? secret.toPrettyString() : name);
            }
        }
    }

    @Command(name = "ls", description = "Lists secrets, without their values.")
    static final class Ls implements Runnable {
        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            List<JsonNode> secrets = List.of();
            if (!ServerConnection.isUnused()) {
                try (var server = ServerConnection.find()) {
                    secrets = server.api().getAll("/secrets");
                }
            }
            if (json) {
                Printer.items(secrets, true);
                return;
            }
            var table = new TextTable("NAME", "SENT AS", "CHANGED", "HOSTS");
            for (JsonNode secret : secrets) {
                table.add(List.of(
                        secret.path("name").asText(),
                        sentAs(secret),
                        TextTable.span(Instant.parse(secret.path("updatedAt").asText()), Instant.now()) + " ago",
                        secret.path("hosts").valueStream().map(JsonNode::asText).collect(Collectors.joining("; "))));
            }
            Printer.line(table.text());
        }

        private static String sentAs(JsonNode secret) {
            if (secret.has("env")) {
                return "$" + secret.path("env").asText();
            }
            return secret.has("basicUser")
                    ? "password of " + secret.path("basicUser").asText()
                    : secret.path("header").asText("bearer token");
        }
    }

    @Command(name = "rm", description = "Revokes secrets, from the next request on, and prints their names.")
    static final class Rm implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "NAME", description = "The secrets' names.")
        List<String> names = new ArrayList<>();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(names, (server, name) -> server.api().delete(routeOf(name)));
        }
    }

    /** An empty name or {@code ..} would be another route. */
    private static String routeOf(String name) {
        if (!name.matches("[A-Za-z0-9].*")) {
            throw FirepitException.invalid("NAME", "a secret's name starts with a letter or a digit");
        }
        return route("/secrets/%s", name);
    }
}
