package dev.firepit.app.cli.host;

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
                List<JsonNode> hosts = server.api().getAll("/hosts");
                if (json) {
                    Printer.items(hosts, true);
                } else {
                    Printer.line(table(hosts));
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
                print(server.api().post(route + "/undrain", ApiClient.object()), json);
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

    static void print(JsonNode host, boolean json) {
        Printer.line(json ? host.toPrettyString() : table(List.of(host)));
    }

    static String table(List<JsonNode> hosts) {
        var table = new TextTable(
                "ID", "NAME", "ADDRESS", "STATE", "VERSION", "SANDBOXES", "CPUS", "MEMORY MIB", "DISK FREE", "NOTICE");
        for (JsonNode host : hosts) {
            long memory = host.path("memoryMib").asLong();
            table.add(List.of(
                    host.path("id").asText(),
                    host.path("name").asText(),
                    host.path("address").asText(),
                    state(host),
                    host.path("version").asText(),
                    host.path("sandboxes").asText(),
                    host.path("cpus").asText(),
                    (memory - host.path("freeMemoryMib").asLong()) + "/" + memory,
                    TextTable.bytes(host.path("freeStoreMib").asLong() << 20),
                    host.path("notice").asText()));
        }
        return table.text();
    }

    private static String state(JsonNode host) {
        String state = host.path("state").asText();
        if (host.path("draining").asBoolean()) {
            return state + ",draining";
        }
        return state.equals("ready") && !host.path("hasRoom").asBoolean() ? state + ",full" : state;
    }

    /** An empty name or {@code ..} would be another route. */
    static String routeOf(String name) {
        if (name.matches("\\.{0,2}")) {
            throw FirepitException.invalid("HOST", "'%s' is no host's name or id".formatted(name));
        }
        return route("/hosts/%s", name);
    }
}
