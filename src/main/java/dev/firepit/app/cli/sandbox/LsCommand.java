package dev.firepit.app.cli.sandbox;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.ListOptions;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "ls", description = "Lists sandboxes.")
public final class LsCommand implements Runnable {
    @Mixin
    ListOptions options = new ListOptions();

    @Override
    public void run() {
        boolean forProgram = options.isForProgram();
        String query = KeyValueOptions.labelQuery(options.labels);
        List<JsonNode> sandboxes = List.of();
        if (!ServerConnection.isUnused()) {
            try (var server = ServerConnection.find()) {
                sandboxes = server.api().getAll("/sandboxes" + query);
            }
        }
        if (forProgram) {
            Printer.items(sandboxes, options.json);
        } else {
            Printer.line(table(sandboxes, Instant.now()));
        }
    }

    public static String table(List<JsonNode> sandboxes, Instant now) {
        var table = new TextTable("ID", "STATE", "TEMPLATE", "CPUS", "MEMORY", "AGE", "EXPIRES", "LABELS");
        sandboxes.forEach(sandbox -> table.add(row(sandbox, now)));
        return table.text();
    }

    private static List<String> row(JsonNode sandbox, Instant now) {
        return List.of(
                sandbox.path("id").asText(),
                sandbox.path("state").asText(),
                sandbox.path("template").asText(),
                sandbox.path("cpus").asText(),
                sandbox.path("memoryMib").asText() + " MiB",
                TextTable.span(Instant.parse(sandbox.path("createdAt").asText()), now),
                sandbox.hasNonNull("expiresAt")
                        ? "in "
                                + TextTable.span(
                                        now,
                                        Instant.parse(sandbox.path("expiresAt").asText()))
                        : "never",
                sandbox.path("labels")
                        .propertyStream()
                        .map(label -> label.getKey() + "=" + label.getValue().asText())
                        .sorted()
                        .collect(Collectors.joining(",")));
    }
}
