package dev.firepit.cli;

import static dev.firepit.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.client.ApiClient;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.host.Ids;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "key",
        description = "Keeps a tenant's API keys. It needs an admin key.",
        subcommands = {KeyCommand.Create.class, KeyCommand.Ls.class, KeyNetworkCommand.class, KeyCommand.Revoke.class})
final class KeyCommand {
    @Command(name = "create", description = "Makes a key and prints it. It can't be shown again.")
    static final class Create implements Runnable {
        @Parameters(paramLabel = "NAME", description = "What it is for.")
        String name = "";

        @Option(
                names = "--scope",
                paramLabel = "SCOPE",
                description =
                        "admin, use (the default), read, or agent: MCP alone, with the network that is given here.")
        @Nullable
        String scope;

        @Option(names = "--ttl", paramLabel = "SECONDS", description = "Let it expire after this long.")
        Amount ttl = new Amount(null);

        @Mixin
        NetworkOptions network = new NetworkOptions();

        @Mixin
        TenantChoice tenant = new TenantChoice();

        @Option(names = "--json", description = "Print the key and what is known of it, as JSON.")
        boolean json;

        @Override
        public void run() {
            var request =
                    ApiClient.object().put("name", name).put("scope", scope).put("ttlSeconds", ttl.value());
            request.set("network", network.request());
            try (var server = ServerConnection.findOrStart()) {
                JsonNode key = tenant.of(server).post("/keys", request);
                Screen.line(json ? key.toPrettyString() : key.path("key").asText());
            }
        }
    }

    @Command(name = "ls", description = "Lists keys, without their values.")
    static final class Ls implements Runnable {
        @Mixin
        TenantChoice tenant = new TenantChoice();

        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.findOrStart()) {
                List<JsonNode> keys = tenant.of(server).getAll("/keys");
                if (json) {
                    Screen.items(keys, true);
                } else {
                    Screen.line(table(keys));
                }
            }
        }
    }

    @Command(name = "revoke", description = "Revokes keys, ends their open streams, and prints their ids.")
    static final class Revoke implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "ID", description = "The keys' ids.")
        List<String> ids = new ArrayList<>();

        @Mixin
        TenantChoice tenant = new TenantChoice();

        @Mixin
        Deletions deletions = new Deletions();

        @Override
        public Integer call() {
            return deletions.run(ids, (server, id) -> tenant.of(server).delete(route("/keys/%s", checkId(id))));
        }
    }

    /** Also keeps a key that was given by mistake out of the URL. */
    static String checkId(String id) {
        if (!Ids.isWellFormed(id)) {
            throw FirepitException.invalid("ID", "give a key's id, as `%s` shows it".formatted(Hint.command("key ls")));
        }
        return id;
    }

    static String table(List<JsonNode> keys) {
        var table = new Table("ID", "NAME", "SCOPE", "ENDS IN", "STATE", "EXPIRES");
        for (JsonNode key : keys) {
            table.add(List.of(
                    key.path("id").asText(),
                    key.path("name").asText(),
                    key.path("scope").asText(),
                    key.path("ending").asText("-"),
                    key.path("state").asText(),
                    key.has("expiresAt") ? Table.time(key.path("expiresAt")) : "never"));
        }
        return table.text();
    }
}
