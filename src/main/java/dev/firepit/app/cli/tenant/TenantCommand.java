package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "tenant",
        description = "Keeps the tenants and their quotas. It needs an operator's key.",
        subcommands = {
            TenantCommand.Create.class,
            TenantCommand.Update.class,
            TenantCommand.Ls.class,
            TenantCommand.Rm.class
        })
public final class TenantCommand {
    @Command(name = "create", description = "Makes a tenant, and prints its name.")
    static final class Create implements Runnable {
        @Parameters(paramLabel = "NAME", description = "Lower-case letters, digits, dots, hyphens and underscores.")
        String name = "";

        @Mixin
        QuotaOptions options = new QuotaOptions();

        @Option(names = "--json", description = "Print the tenant as JSON.")
        boolean json;

        @Override
        public void run() {
            var request = options.over(ApiClient.object()).put("name", name);
            try (var server = ServerConnection.findOrStart()) {
                JsonNode tenant = server.api().post("/tenants", request);
                Printer.line(json ? tenant.toPrettyString() : name);
            }
        }
    }

    @Command(name = "update", description = "Changes the parts of a tenant's quota that are named, and prints it.")
    static final class Update implements Runnable {
        @Parameters(paramLabel = "NAME", description = "The tenant.")
        String name = "";

        @Mixin
        QuotaOptions options = new QuotaOptions();

        @Option(names = "--json", description = "Print the tenant as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name);
            try (var server = ServerConnection.find()) {
                JsonNode tenant = server.api()
                        .patch(route, options.over(server.api().get(route).path("quota")));
                Printer.line(json ? tenant.toPrettyString() : table(List.of(tenant)));
            }
        }
    }

    @Command(name = "ls", description = "Lists tenants, with what they hold of their quotas.")
    static final class Ls implements Runnable {
        @Option(names = "--stored", description = "Also measure what each has on the disk, which may take a while.")
        boolean stored;

        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.findOrStart()) {
                List<JsonNode> tenants = server.api().getAll("/tenants").stream()
                        .map(tenant -> stored
                                ? server.api().get(routeOf(tenant.path("name").asText()))
                                : tenant)
                        .toList();
                if (json) {
                    Printer.items(tenants, true);
                } else {
                    Printer.line(table(tenants));
                }
            }
        }
    }

    @Command(name = "rm", description = "Deletes tenants that hold nothing, with their keys, and prints their names.")
    static final class Rm implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "NAME", description = "The tenants.")
        List<String> names = new ArrayList<>();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(names, (server, name) -> server.api().delete(routeOf(name)));
        }
    }

    static String table(List<JsonNode> tenants) {
        var table = new TextTable("TENANT", "SANDBOXES", "CPUS", "MEMORY MIB", "STORED MIB", "CREATES/MIN");
        for (JsonNode tenant : tenants) {
            table.add(List.of(
                    tenant.path("name").asText(),
                    held(tenant, "sandboxes"),
                    held(tenant, "cpus"),
                    held(tenant, "memoryMib"),
                    held(tenant, "storedMib"),
                    tenant.path("quota").path("createsPerMinute").asText("-")));
        }
        return table.text();
    }

    private static String held(JsonNode tenant, String field) {
        JsonNode most = tenant.path("quota").path(field);
        return tenant.path("usage").path(field).asText("-") + (most.isMissingNode() ? "" : "/" + most.asText());
    }

    /** An empty name or {@code ..} would be another route. */
    private static String routeOf(String name) {
        if (!name.matches("[a-z0-9].*")) {
            throw FirepitException.invalid("NAME", "a tenant's name starts with a lower-case letter or a digit");
        }
        return route("/tenants/%s", name);
    }
}
