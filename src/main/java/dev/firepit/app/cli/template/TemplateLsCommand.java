package dev.firepit.app.cli.template;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.TemplateName;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.http.api.template.BuildDocument;
import dev.firepit.http.api.template.TemplateResource.TagDocument;
import dev.firepit.http.api.template.TemplateResource.TemplateDocument;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit template ls} command. */
@Command(name = "ls", description = "Lists templates, a line for each tag.")
final class TemplateLsCommand implements Runnable {
    @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
    boolean json;

    @Override
    public void run() {
        try (var server = ServerConnection.findOrStart()) {
            List<ApiReply<TemplateDocument>> templates = server.api().getAll("/templates", TemplateDocument.class);
            if (json) {
                Printer.jsonItems(templates);
            } else {
                Printer.line(tags(ApiReply.documents(templates)));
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
                ApiReply<TemplateDocument> template = server.api().get(named.route(), TemplateDocument.class);
                List<ApiReply<BuildDocument>> builds = server.api().getAll(named.buildsRoute(), BuildDocument.class);
                if (json) {
                    ObjectNode document = template.json().deepCopy();
                    document.putArray("builds")
                            .addAll(builds.stream().map(ApiReply::json).toList());
                    Printer.line(document.toPrettyString());
                    return;
                }
                Printer.line(tags(List.of(template.document())));
                template.document().tags().forEach(tag -> Printer.line("\n" + settings(tag)));
                if (!builds.isEmpty()) {
                    Printer.line("\n" + builds(ApiReply.documents(builds)));
                }
            }
        }
    }

    private static String tags(List<TemplateDocument> templates) {
        var table = new TextTable("NAME", "TAG", "BUILD", "CPUS", "MEMORY", "DISK", "POOL");
        for (TemplateDocument template : templates) {
            String name = template.name();
            if (template.tags().isEmpty()) {
                table.add(List.of(name, "(none)"));
            }
            for (TagDocument tag : template.tags()) {
                var spec = tag.blueprint();
                table.add(List.of(
                        name,
                        tag.tag(),
                        requireNonNullElse(tag.build(), "built in"),
                        String.valueOf(spec.cpus()),
                        TextTable.bytes((long) spec.memoryMib() << 20),
                        TextTable.bytes((long) spec.diskMib() << 20),
                        pool(tag)));
            }
        }
        return table.text();
    }

    static String pool(TagDocument tag) {
        return "%s warm, of %s to %s"
                .formatted(tag.pool().warm(), tag.pool().min(), tag.pool().max());
    }

    private static String settings(TagDocument tag) {
        var table = new TextTable("TAG", tag.tag());
        var spec = tag.blueprint();
        addIfSet(table, "user", spec.user());
        addIfSet(table, "workdir", spec.workdir());
        addIfSet(table, "init", spec.systemd() ? "systemd" : null);
        addIfSet(table, "start", spec.start());
        addIfSet(table, "ready", spec.ready());
        if (spec.startFailure() != null) {
            table.add(List.of("start failed", spec.startFailure().replace("\n", " | ")));
        }
        if (spec.start() != null || spec.systemd()) {
            table.add(List.of("starts", spec.startOnce() ? "once" : "for each sandbox"));
        }
        spec.env().forEach((variable, value) -> table.add(List.of("env", variable + "=" + value)));
        return table.text();
    }

    private static void addIfSet(TextTable table, String field, @Nullable String value) {
        if (value != null) {
            table.add(List.of(field, value));
        }
    }

    private static String builds(List<BuildDocument> builds) {
        var table = new TextTable("BUILD", "STATE", "AGE", "FROM", "");
        for (BuildDocument build : builds) {
            table.add(List.of(
                    build.id(),
                    build.state(),
                    TextTable.span(build.createdAt(), Instant.now()),
                    build.source(),
                    requireNonNullElse(build.failure(), "").lines().findFirst().orElse("")));
        }
        return table.text();
    }
}
