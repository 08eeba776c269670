package dev.firepit.app.cli.tenant;

import static dev.firepit.app.client.ApiClient.route;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.tenant.QuotaDocument;
import dev.firepit.http.api.tenant.TenantDocument;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit tenant} command and its subcommands. */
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
            var request = options.newTenant(name);
            try (var server = ServerConnection.findOrStart()) {
                ApiReply<TenantDocument> tenant = server.api().post("/tenants", request, TenantDocument.class);
                Printer.line(json ? tenant.prettyJson() : name);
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
                ApiReply<TenantDocument> current = server.api().get(route, TenantDocument.class);
                ApiReply<TenantDocument> tenant = server.api()
                        .patch(route, current, options.patch(current.document().quota()), TenantDocument.class);
                Printer.line(json ? tenant.prettyJson() : table(List.of(tenant.document())));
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
                List<ApiReply<TenantDocument>> tenants = server.api().getAll("/tenants", TenantDocument.class).stream()
                        .map(tenant -> stored
                                ? server.api().get(routeOf(tenant.document().name()), TenantDocument.class)
                                : tenant)
                        .toList();
                if (json) {
                    Printer.jsonItems(tenants);
                } else {
                    Printer.line(table(ApiReply.documents(tenants)));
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

    static String table(List<TenantDocument> tenants) {
        var table = new TextTable("TENANT", "SANDBOXES", "CPUS", "MEMORY MIB", "STORED MIB", "CREATES/MIN");
        for (TenantDocument tenant : tenants) {
            TenantDocument.Usage usage = tenant.usage();
            QuotaDocument quota = tenant.quota();
            table.add(List.of(
                    tenant.name(),
                    usedOfLimit(usage.sandboxes(), quota.sandboxes()),
                    usedOfLimit(usage.cpus(), quota.cpus()),
                    usedOfLimit(usage.memoryMib(), quota.memoryMib()),
                    usedOfLimit(usage.storedMib(), quota.storedMib()),
                    Objects.toString(quota.createsPerMinute(), "-")));
        }
        return table.text();
    }

    private static String usedOfLimit(@Nullable Long used, @Nullable Integer limit) {
        return Objects.toString(used, "-") + (limit == null ? "" : "/" + limit);
    }

    /** Checks the name, because an empty one or {@code ..} would address another route. */
    private static String routeOf(String name) {
        if (!name.matches("[a-z0-9].*")) {
            throw FirepitException.invalid("NAME", "a tenant's name starts with a lower-case letter or a digit");
        }
        return route("/tenants/%s", name);
    }
}
