package dev.firepit.app.cli.options;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.base.error.FirepitException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/** Collects and prints what an {@code rm} command has deleted. One failure doesn't stop the other deletions. */
public final class DeletionReport {
    @Option(names = "--json", description = "Print {\"deleted\": [...]} as JSON.")
    boolean json;

    private final List<String> deleted = new ArrayList<>();
    private boolean complete = true;

    /** Connects, deletes each id and prints the report. Returns the exit status. */
    public int run(List<String> ids, BiConsumer<ServerConnection, String> delete) {
        try (var server = ServerConnection.find()) {
            tryEach(ids, id -> delete.accept(server, id));
        }
        return report();
    }

    public void add(String id) {
        deleted.add(id);
    }

    public void tryEach(List<String> ids, Consumer<String> delete) {
        for (String id : ids.stream().distinct().toList()) {
            try {
                delete.accept(id);
                add(id);
            } catch (FirepitException e) {
                Printer.note(e.getMessage());
                complete = false;
            }
        }
    }

    public List<String> ids() {
        return List.copyOf(deleted);
    }

    /** Prints the ids, and returns the exit status. */
    int report() {
        return report(Map.of());
    }

    /** Like {@link #report()}, with more lists of ids to add to the JSON, by field name. */
    public int report(Map<String, List<String>> more) {
        if (json) {
            ObjectNode document = JsonNodeFactory.instance.objectNode();
            deleted.forEach(document.putArray("deleted")::add);
            more.forEach((field, ids) -> ids.forEach(document.putArray(field)::add));
            Printer.line(document.toPrettyString());
        } else {
            deleted.forEach(Printer::line);
        }
        return complete ? ExitCode.OK : ExitCode.SOFTWARE;
    }
}
