package dev.firepit.app.cli.sandbox;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.KeyValueOptions;
import dev.firepit.app.cli.options.ListOptions;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/** The {@code firepit ls} command. */
@Command(name = "ls", description = "Lists sandboxes.")
public final class LsCommand implements Runnable {
    @Mixin
    ListOptions options = new ListOptions();

    @Override
    public void run() {
        boolean forProgram = options.isForProgram();
        String query = KeyValueOptions.labelQuery(options.labels);
        List<ApiReply<SandboxDocument>> sandboxes = List.of();
        if (!ServerConnection.isUnused()) {
            try (var server = ServerConnection.find()) {
                sandboxes = server.api().getAll("/sandboxes" + query, SandboxDocument.class);
            }
        }
        if (forProgram) {
            Printer.items(sandboxes, options.json, SandboxDocument::id);
        } else {
            Printer.line(table(ApiReply.documents(sandboxes), Instant.now()));
        }
    }

    static String table(List<SandboxDocument> sandboxes, Instant now) {
        boolean anyName = sandboxes.stream().anyMatch(sandbox -> sandbox.name() != null);
        var headings =
                new ArrayList<>(List.of("ID", "STATE", "TEMPLATE", "CPUS", "MEMORY", "AGE", "EXPIRES", "LABELS"));
        if (anyName) {
            headings.add(1, "NAME");
        }
        var table = new TextTable(headings.toArray(String[]::new));
        for (SandboxDocument sandbox : sandboxes) {
            var cells = new ArrayList<>(row(sandbox, now));
            if (anyName) {
                cells.add(1, Objects.requireNonNullElse(sandbox.name(), "-"));
            }
            table.add(cells);
        }
        return table.text();
    }

    private static List<String> row(SandboxDocument sandbox, Instant now) {
        return List.of(
                sandbox.id(),
                sandbox.state(),
                sandbox.template(),
                String.valueOf(sandbox.cpus()),
                sandbox.memoryMib() + " MiB",
                TextTable.span(sandbox.createdAt(), now),
                sandbox.expiresAt() == null ? "never" : "in " + TextTable.span(now, sandbox.expiresAt()),
                sandbox.labels().entrySet().stream()
                        .map(label -> label.getKey() + "=" + label.getValue())
                        .sorted()
                        .collect(Collectors.joining(",")));
    }
}
