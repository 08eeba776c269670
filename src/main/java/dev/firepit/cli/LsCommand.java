package dev.firepit.cli;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Instant;
import java.util.List;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "ls", description = "Lists sandboxes.")
final class LsCommand implements Runnable {
    @Mixin
    ListOptions options = new ListOptions();

    @Override
    public void run() {
        boolean forProgram = options.isForProgram();
        String query = Pairs.labelQuery(options.labels);
        List<JsonNode> sandboxes = List.of();
        if (!ServerConnection.isUnused()) {
            try (var server = ServerConnection.find()) {
                sandboxes = server.api().getAll("/sandboxes" + query);
            }
        }
        if (forProgram) {
            Screen.items(sandboxes, options.json);
        } else {
            Screen.line(table(sandboxes, Instant.now()));
        }
    }

    static String table(List<JsonNode> sandboxes, Instant now) {
        var table = new Table("ID", "STATE", "TEMPLATE", "CPUS", "MEMORY", "AGE", "EXPIRES", "LABELS");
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
                Table.span(Instant.parse(sandbox.path("createdAt").asText()), now),
                sandbox.hasNonNull("expiresAt")
                        ? "in "
                                + Table.span(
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
