package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.network.NewSecret;
import dev.firepit.http.api.network.SecretDocument;
import dev.firepit.http.api.network.SecretResource.NewValue;
import dev.firepit.http.api.request.NoOptions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit secret} command and its subcommands. */
@Command(
        name = "secret",
        description = "Keeps credentials that sandboxes can use but never read.",
        subcommands = {
            SecretCommand.Put.class,
            SecretCommand.Rotate.class,
            SecretCommand.Renew.class,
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

        @Option(names = "--ttl", paramLabel = "SECONDS", description = "Let it expire after this long.")
        @Nullable
        Integer ttl;

        @Mixin
        MintingOptions minting = new MintingOptions();

        @Option(names = "--json", description = "Print the secret, without its value, as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name);
            minting.check();
            String input = SecretInput.read();
            var request = new NewSecret(
                    minting.isUsed() ? null : input,
                    minting.oauth(input),
                    minting.githubApp(input),
                    minting.aws(input),
                    hosts,
                    basicUser,
                    header,
                    env,
                    inUrl,
                    expiryAfter(ttl));
            try (var server = ServerConnection.findOrStart()) {
                ApiReply<SecretDocument> secret = server.api().put(route, request, SecretDocument.class);
                Printer.line(json ? secret.prettyJson() : name);
            }
        }
    }

    @Command(
            name = "rotate",
            description = "Replaces a secret's value, refresh token or private key with the one on standard input.")
    static final class Rotate implements Runnable {
        @Parameters(paramLabel = "NAME", description = "The secret's name.")
        String name = "";

        @Option(names = "--ttl", paramLabel = "SECONDS", description = "Let it expire after this long.")
        @Nullable
        Integer ttl;

        @Option(names = "--json", description = "Print the secret, without its value, as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name) + "/rotate";
            var request = new NewValue(SecretInput.read(), expiryAfter(ttl));
            try (var server = ServerConnection.find()) {
                ApiReply<SecretDocument> secret = server.api().post(route, request, SecretDocument.class);
                Printer.line(json ? secret.prettyJson() : name);
            }
        }
    }

    @Command(
            name = "renew",
            description = "Gets a new token for an OAuth or GitHub App secret now, which shows whether it works.")
    static final class Renew implements Runnable {
        @Parameters(paramLabel = "NAME", description = "The secret's name.")
        String name = "";

        @Option(names = "--json", description = "Print the secret, without its value, as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name) + "/renew";
            try (var server = ServerConnection.find()) {
                ApiReply<SecretDocument> secret = server.api().post(route, new NoOptions(), SecretDocument.class);
                Printer.line(json ? secret.prettyJson() : name);
            }
        }
    }

    @Command(name = "ls", description = "Lists secrets, without their values.")
    static final class Ls implements Runnable {
        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            List<ApiReply<SecretDocument>> secrets = List.of();
            if (!ServerConnection.isUnused()) {
                try (var server = ServerConnection.find()) {
                    secrets = server.api().getAll("/secrets", SecretDocument.class);
                }
            }
            if (json) {
                Printer.jsonItems(secrets);
                return;
            }
            var table = new TextTable("NAME", "SENT AS", "KIND", "STATE", "CHANGED", "HOSTS");
            for (SecretDocument secret : ApiReply.documents(secrets)) {
                table.add(List.of(
                        secret.name(),
                        sentAs(secret),
                        secret.kind(),
                        secret.state(),
                        TextTable.span(secret.updatedAt(), Instant.now()) + " ago",
                        String.join("; ", secret.hosts())));
            }
            Printer.line(table.text());
        }

        private static String sentAs(SecretDocument secret) {
            if (secret.aws() != null) {
                return "signature";
            }
            if (secret.env() != null) {
                return "$" + secret.env();
            }
            return secret.basicUser() != null
                    ? "password of " + secret.basicUser()
                    : requireNonNullElse(secret.header(), "bearer token");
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

    private static @Nullable String expiryAfter(@Nullable Integer seconds) {
        if (seconds != null && seconds < 1) {
            throw FirepitException.invalid("--ttl", "must be at least 1 second");
        }
        return seconds == null ? null : Instant.now().plusSeconds(seconds).toString();
    }

    /** Checks the name, because an empty one or {@code ..} would address another route. */
    private static String routeOf(String name) {
        if (!name.matches("[A-Za-z0-9].*")) {
            throw FirepitException.invalid("NAME", "a secret's name starts with a letter or a digit");
        }
        return route("/secrets/%s", name);
    }
}
