package dev.firepit.app.cli.template;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.TemplateName;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "ls", description = "Lists templates, a line for each tag.")
final class TemplateLsCommand implements Runnable {
    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            List<JsonNode> templates = server.api().getAll("/templates");
            if (json) {
                Printer.items(templates, true);
            } else {
                Printer.line(tags(templates));
            }
        }
    }

    @Command(name = "inspect", description = "Shows a template's tags, what each begins with, and its builds.")
    static final class Inspect implements Runnable {
        @Parameters(paramLabel = "NAME", description = "The template.")
        String name = "";

        @Option(names = "--json", description = "Print the template, with its builds, as JSON.")
        boolean json;

        @Override
        public void run() {
            var named = TemplateName.parse(name);
            try (var server = ServerConnection.findOrStart()) {
                var template = (ObjectNode) server.api().get(named.route());
                List<JsonNode> builds = server.api().getAll(named.buildsRoute());
                template.putArray("builds").addAll(builds);
                if (json) {
                    Printer.line(template.toPrettyString());
                    return;
                }
                Printer.line(tags(List.of(template)));
                template.path("tags").forEach(tag -> Printer.line("\n" + settings(tag)));
                if (!builds.isEmpty()) {
                    Printer.line("\n" + builds(builds));
                }
            }
        }
    }

    private static String tags(List<JsonNode> templates) {
        var table = new TextTable("NAME", "TAG", "BUILD", "CPUS", "MEMORY", "DISK", "POOL");
        for (JsonNode template : templates) {
            String name = template.path("name").asText();
            if (template.path("tags").isEmpty()) {
                table.add(List.of(name, "(none)"));
            }
            for (JsonNode tag : template.path("tags")) {
                JsonNode blueprint = tag.path("blueprint");
                table.add(List.of(
                        name,
                        tag.path("tag").asText(),
                        tag.path("build").asText("built in"),
                        blueprint.path("cpus").asText(),
                        TextTable.bytes(blueprint.path("memoryMib").asLong() << 20),
                        TextTable.bytes(blueprint.path("diskMib").asLong() << 20),
                        pool(tag)));
            }
        }
        return table.text();
    }

    static String pool(JsonNode tag) {
        return "%s warm, of %s to %s".formatted(tag.at("/pool/warm"), tag.at("/pool/min"), tag.at("/pool/max"));
    }

    private static String settings(JsonNode tag) {
        var table = new TextTable("TAG", tag.path("tag").asText());
        JsonNode blueprint = tag.path("blueprint");
        Stream.of("user", "workdir", "start", "ready")
                .filter(blueprint::has)
                .forEach(field -> table.add(List.of(field, blueprint.path(field).asText())));
        if (blueprint.has("start")) {
            table.add(List.of("starts", blueprint.path("startOnce").asBoolean() ? "once" : "for each sandbox"));
        }
        blueprint
                .path("env")
                .forEachEntry((variable, value) -> table.add(List.of("env", variable + "=" + value.asText())));
        return table.text();
    }

    private static String builds(List<JsonNode> builds) {
        var table = new TextTable("BUILD", "STATE", "AGE", "FROM", "");
        for (JsonNode build : builds) {
            table.add(List.of(
                    build.path("id").asText(),
                    build.path("state").asText(),
                    TextTable.span(Instant.parse(build.path("createdAt").asText()), Instant.now()),
                    build.path("source").asText(),
                    build.path("failure").asText().lines().findFirst().orElse("")));
        }
        return table.text();
    }
}
