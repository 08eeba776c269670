package dev.firepit.app.cli.host;

import static dev.firepit.app.client.ApiClient.route;
import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.host.HostDocument;
import dev.firepit.http.api.request.NoOptions;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit host} command and its subcommands. */
@Command(
        name = "host",
        description = "Keeps the hosts of a fleet. It needs an operator's key.",
        subcommands = {
            HostCommand.Ls.class,
            HostDrainCommand.class,
            HostCommand.Undrain.class,
            HostCommand.Rm.class,
            HostJoinCommand.class
        })
public final class HostCommand {
    @Command(name = "ls", description = "Lists hosts, with their capacity and what they hold.")
    static final class Ls implements Runnable {
        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.findOrStart()) {
                List<ApiReply<HostDocument>> hosts = server.api().getAll("/hosts", HostDocument.class);
                if (json) {
                    Printer.jsonItems(hosts);
                } else {
                    Printer.line(table(ApiReply.documents(hosts)));
                }
            }
        }
    }

    @Command(name = "undrain", description = "Has a host take sandboxes again, and prints it.")
    static final class Undrain implements Runnable {
        @Parameters(paramLabel = "HOST", description = "Its name or id.")
        String name = "";

        @Option(names = "--json", description = "Print the host as JSON.")
        boolean json;

        @Override
        public void run() {
            String route = routeOf(name);
            try (var server = ServerConnection.find()) {
                print(server.api().post(route + "/undrain", new NoOptions(), HostDocument.class), json);
            }
        }
    }

    @Command(name = "rm", description = "Forgets hosts that are lost, and prints their names.")
    static final class Rm implements Callable<Integer> {
        @Parameters(arity = "1..*", paramLabel = "HOST", description = "Their names or ids.")
        List<String> names = new ArrayList<>();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(names, (server, name) -> server.api().delete(routeOf(name)));
        }
    }

    static void print(ApiReply<HostDocument> host, boolean json) {
        Printer.line(json ? host.prettyJson() : table(List.of(host.document())));
    }

    private static String table(List<HostDocument> hosts) {
        var table = new TextTable(
                "ID", "NAME", "ADDRESS", "STATE", "VERSION", "SANDBOXES", "CPUS", "MEMORY MIB", "DISK FREE", "NOTICE");
        for (HostDocument host : hosts) {
            long memory = host.memoryMib();
            table.add(List.of(
                    host.id(),
                    host.name(),
                    host.address(),
                    state(host),
                    host.version(),
                    String.valueOf(host.sandboxes()),
                    String.valueOf(host.cpus()),
                    (memory - host.freeMemoryMib()) + "/" + memory,
                    TextTable.bytes(host.freeStoreMib() << 20),
                    requireNonNullElse(host.notice(), "")));
        }
        return table.text();
    }

    private static String state(HostDocument host) {
        String state = host.state();
        if (host.draining()) {
            return state + ",draining";
        }
        return state.equals("ready") && !host.hasRoom() ? state + ",full" : state;
    }

    /** Checks the name, because an empty one or {@code ..} would address another route. */
    static String routeOf(String name) {
        if (name.matches("\\.{0,2}")) {
            throw FirepitException.invalid("HOST", "'%s' is no host's name or id".formatted(name));
        }
        return route("/hosts/%s", name);
    }
}
