package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.options.NetworkOptions;
import dev.firepit.app.cli.options.OptionalAmount;
import dev.firepit.app.cli.options.TenantOption;
import dev.firepit.app.cli.options.VolumeOption;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.http.api.tenant.KeyDocument;
import dev.firepit.http.api.tenant.KeyResource.NewKey;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit key} command and its subcommands. */
@Command(
        name = "key",
        description = "Keeps a tenant's API keys. It needs an admin key.",
        subcommands = {KeyCommand.Create.class, KeyCommand.Ls.class, KeyNetworkCommand.class, KeyCommand.Revoke.class})
public final class KeyCommand {
    @Command(name = "create", description = "Makes a key and prints it. It can't be shown again.")
    static final class Create implements Runnable {
        @Parameters(paramLabel = "NAME", description = "What it is for.")
        String name = "";

        @Option(
                names = "--scope",
                paramLabel = "SCOPE",
                description =
                        "admin, use (the default), read, or agent: MCP alone, with the network and volumes that are given here.")
        @Nullable
        String scope;

        @Option(names = "--ttl", paramLabel = "SECONDS", description = "Let it expire after this long.")
        OptionalAmount ttl = new OptionalAmount(null);

        @Mixin
        NetworkOptions network = new NetworkOptions();

        @Mixin
        VolumeOption volumes = new VolumeOption();

        @Mixin
        TenantOption tenant = new TenantOption();

        @Option(names = "--json", description = "Print the key and what is known of it, as JSON.")
        boolean json;

        @Override
        public void run() {
            var request = new NewKey(name, scope, network.request(), ttl.value(), volumes.request());
            try (var server = ServerConnection.findOrStart()) {
                ApiReply<KeyDocument> key = tenant.of(server).post("/keys", request, KeyDocument.class);
                Printer.line(
                        json ? key.prettyJson() : requireNonNull(key.document().key()));
            }
        }
    }

    @Command(name = "ls", description = "Lists keys, without their values.")
    static final class Ls implements Runnable {
        @Mixin
        TenantOption tenant = new TenantOption();

        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.findOrStart()) {
                List<ApiReply<KeyDocument>> keys = tenant.of(server).getAll("/keys", KeyDocument.class);
                if (json) {
                    Printer.jsonItems(keys);
                } else {
                    Printer.line(table(ApiReply.documents(keys)));
                }
            }
        }
    }

    @Command(name = "revoke", description = "Revokes keys, ends their open streams, and prints their ids.")
    static final class Revoke implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "ID", description = "The keys' ids.")
        List<String> ids = new ArrayList<>();

        @Mixin
        TenantOption tenant = new TenantOption();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(ids, (server, id) -> tenant.of(server).delete(route("/keys/%s", checkId(id))));
        }
    }

    /** Checks an id. This also keeps a key's value, given by mistake, out of the URL. */
    static String checkId(String id) {
        if (!Ids.isWellFormed(id)) {
            throw FirepitException.invalid("ID", "give a key's id, as `%s` shows it".formatted(Hint.command("key ls")));
        }
        return id;
    }

    static String table(List<KeyDocument> keys) {
        var table = new TextTable("ID", "NAME", "SCOPE", "ENDS IN", "STATE", "EXPIRES");
        for (KeyDocument key : keys) {
            table.add(List.of(
                    key.id(),
                    key.name(),
                    key.scope(),
                    requireNonNullElse(key.ending(), "-"),
                    key.state(),
                    key.expiresAt() != null ? TextTable.time(key.expiresAt()) : "never"));
        }
        return table.text();
    }
}
