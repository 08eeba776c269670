package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.network.NetworkCommand;
import dev.firepit.app.cli.options.NetworkEditOptions;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.network.NetworkDocument;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit key network} command and its subcommands. */
@Command(
        name = "network",
        description = "Shows and changes the network policy of an agent's key. Sandboxes that exist keep their own.",
        subcommands = {KeyNetworkCommand.Show.class, KeyNetworkCommand.Replace.class, KeyNetworkCommand.Add.class})
final class KeyNetworkCommand {
    /** A call on one key's policy, which is then printed. */
    abstract static class PolicySubcommand implements Runnable {
        @Parameters(paramLabel = "ID", description = "The key's id.")
        String id = "";

        @Mixin
        TenantOption tenant = new TenantOption();

        @Option(names = "--json", description = "Print the policy and its version as JSON.")
        boolean json;

        abstract ApiReply<NetworkDocument> call(ApiClient api, String route);

        @Override
        public void run() {
            String route = route("/keys/%s/network", KeyCommand.checkId(id));
            try (var server = ServerConnection.find()) {
                NetworkCommand.print(call(tenant.of(server), route), json);
            }
        }
    }

    @Command(name = "show", description = "Prints the policy that the key's new sandboxes get.")
    static final class Show extends PolicySubcommand {
        @Override
        ApiReply<NetworkDocument> call(ApiClient api, String route) {
            return api.get(route, NetworkDocument.class);
        }
    }

    @Command(name = "set", description = "Replaces the policy, for the sandboxes that the key makes from now on.")
    static final class Replace extends PolicySubcommand {
        @Mixin
        NetworkEditOptions edit = new NetworkEditOptions();

        @Override
        ApiReply<NetworkDocument> call(ApiClient api, String route) {
            return edit.replace(api, route, false);
        }
    }

    @Command(name = "add", description = "Adds to the policy, for the sandboxes that the key makes from now on.")
    static final class Add extends PolicySubcommand {
        @Mixin
        NetworkEditOptions edit = new NetworkEditOptions();

        @Override
        ApiReply<NetworkDocument> call(ApiClient api, String route) {
            return edit.add(api, route);
        }
    }
}
