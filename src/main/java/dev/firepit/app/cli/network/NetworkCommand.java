package dev.firepit.app.cli.network;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.NetworkEditOptions;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.network.NetworkDocument;
import dev.firepit.http.api.network.NetworkResource.OperatorNetwork;
import dev.firepit.http.api.network.NetworkResource.RuleLists;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit network} command and its subcommands. */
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

    /** A call on one sandbox's policy, which is then printed. */
    abstract static class PolicySubcommand implements Runnable {
        @Parameters(paramLabel = "ID", description = "The sandbox.")
        String id = "";

        @Option(names = "--json", description = "Print the policy and its version as JSON.")
        boolean json;

        abstract ApiReply<NetworkDocument> call(ApiClient api, String route);

        @Override
        public void run() {
            String route = route("/sandboxes/%s/network", SandboxIds.check(id));
            try (var server = ServerConnection.find()) {
                print(call(server.api(), route), json);
            }
        }
    }

    @Command(name = "show", description = "Prints a sandbox's network policy.")
    static final class Show extends PolicySubcommand {
        @Override
        ApiReply<NetworkDocument> call(ApiClient api, String route) {
            return api.get(route, NetworkDocument.class);
        }
    }

    @Command(name = "set", description = "Replaces the policy; with no option, cuts the sandbox off.")
    static final class Replace extends PolicySubcommand {
        @Mixin
        NetworkEditOptions edit = new NetworkEditOptions();

        @Option(names = "--drop-headers", description = "Also drop the header rules that an E2B client has set.")
        boolean dropHeaders;

        @Override
        ApiReply<NetworkDocument> call(ApiClient api, String route) {
            return edit.replace(api, route, dropHeaders);
        }
    }

    @Command(name = "add", description = "Adds rules, profiles or secrets to the policy.")
    static final class Add extends PolicySubcommand {
        @Mixin
        NetworkEditOptions edit = new NetworkEditOptions();

        @Override
        ApiReply<NetworkDocument> call(ApiClient api, String route) {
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
                ApiReply<OperatorNetwork> network = server.api().get("/network", OperatorNetwork.class);
                var table = new TextTable("PROFILE", "KIND", "VALUE");
                addProfile(table, "(ceiling)", network.document().ceiling());
                network.document().profiles().forEach((name, rules) -> addProfile(table, name, rules));
                Printer.line(json ? network.prettyJson() : table.text());
            }
        }

        private static void addProfile(TextTable table, String name, RuleLists rules) {
            rules.allow().forEach(rule -> table.add(List.of(name, "allow", rule)));
            rules.deny().forEach(rule -> table.add(List.of(name, "deny", rule)));
        }
    }

    /** Prints a policy as a table, or as JSON with its version added. */
    public static void print(ApiReply<NetworkDocument> reply, boolean json) {
        if (json) {
            ObjectNode document = reply.json().deepCopy();
            reply.version().ifPresent(version -> document.put("version", version));
            Printer.line(document.toPrettyString());
            return;
        }
        NetworkDocument policy = reply.document();
        var table = new TextTable("KIND", "VALUE");
        addRows(table, "allow", policy.allow());
        addRows(table, "ask", policy.ask());
        addRows(table, "deny", policy.deny());
        addRows(table, "profile", policy.profiles());
        addRows(table, "secret", policy.secrets());
        addRows(table, "header", policy.headers());
        Printer.line(table.text());
    }

    private static void addRows(TextTable table, String kind, @Nullable List<String> values) {
        if (values != null) {
            values.forEach(value -> table.add(List.of(kind, value)));
        }
    }
}
