package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.NetworkEditOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiClient.Versioned;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "network",
        description = "Shows and changes what a sandbox may reach, and shows what it tried.",
        subcommands = {
            NetworkCommand.Show.class,
            NetworkCommand.Replace.class,
            NetworkCommand.Add.class,
            NetworkLogCommand.class,
            NetworkCommand.Profiles.class
        })
public final class NetworkCommand {
    private static final List<Map.Entry<String, String>> WORDS = List.of(
            Map.entry("allow", "allow"),
            Map.entry("deny", "deny"),
            Map.entry("profiles", "profile"),
            Map.entry("secrets", "secret"),
            Map.entry("headers", "header"));

    /** A call on one sandbox's policy, which is then printed. */
    abstract static class OnPolicy implements Runnable {
        @Parameters(paramLabel = "ID", description = "The sandbox.")
        String id = "";

        @Option(names = "--json", description = "Print the policy and its version as JSON.")
        boolean json;

        abstract Versioned call(ApiClient api, String route);

        @Override
        public void run() {
            String route = route("/sandboxes/%s/network", SandboxIds.check(id));
            try (var server = ServerConnection.find()) {
                print(call(server.api(), route), json);
            }
        }
    }

    @Command(name = "show", description = "Prints a sandbox's network policy.")
    static final class Show extends OnPolicy {
        @Override
        Versioned call(ApiClient api, String route) {
            return api.getVersioned(route);
        }
    }

    @Command(name = "set", description = "Replaces the policy; with no option, cuts the sandbox off.")
    static final class Replace extends OnPolicy {
        @Mixin
        NetworkEditOptions edit = new NetworkEditOptions();

        @Option(names = "--drop-headers", description = "Also drop the header rules that an E2B client has set.")
        boolean dropHeaders;

        @Override
        Versioned call(ApiClient api, String route) {
            return edit.replace(api, route, dropHeaders);
        }
    }

    @Command(name = "add", description = "Adds rules, profiles or secrets to the policy.")
    static final class Add extends OnPolicy {
        @Mixin
        NetworkEditOptions edit = new NetworkEditOptions();

        @Override
        Versioned call(ApiClient api, String route) {
            return edit.add(api, route);
        }
    }

    @Command(name = "profiles", description = "Prints the operator's ceiling and profiles.")
    static final class Profiles implements Runnable {
        @Option(names = "--json", description = "Print them as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.findOrStart()) {
                JsonNode network = server.api().get("/network");
                var table = new TextTable("PROFILE", "KIND", "VALUE");
                addRows(table, List.of("(ceiling)"), network.path("ceiling"));
                network.path("profiles").forEachEntry((name, rules) -> addRows(table, List.of(name), rules));
                Printer.line(json ? network.toPrettyString() : table.text());
            }
        }
    }

    public static void print(Versioned policy, boolean json) {
        ObjectNode document = ApiClient.object();
        policy.document().forEachEntry(document::set);
        policy.version().ifPresent(version -> document.put("version", version));
        var table = new TextTable("KIND", "VALUE");
        addRows(table, List.of(), document);
        Printer.line(json ? document.toPrettyString() : table.text());
    }

    private static void addRows(TextTable table, List<String> first, JsonNode policy) {
        for (var word : WORDS) {
            for (JsonNode value : policy.path(word.getKey())) {
                table.add(Stream.concat(first.stream(), Stream.of(word.getValue(), value.asText()))
                        .toList());
            }
        }
    }
}
