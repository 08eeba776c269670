package dev.firepit.app.cli.template;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.DeletionReport;
import dev.firepit.app.cli.options.TemplateName;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.template.BuildDocument;
import dev.firepit.http.api.template.TemplateResource.NewPool;
import dev.firepit.http.api.template.TemplateResource.NewTag;
import dev.firepit.http.api.template.TemplateResource.TagDocument;
import dev.firepit.sandbox.template.TemplateReference;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit template} command and its subcommands. */
@Command(
        name = "template",
        description = "Builds and manages what sandboxes start from.",
        subcommands = {
            TemplateBuildCommand.class,
            TemplateLsCommand.class,
            TemplateLsCommand.Inspect.class,
            TemplateCommand.Logs.class,
            TemplateCommand.Cancel.class,
            TemplateCommand.Tag.class,
            TemplateCommand.SetPool.class,
            TemplateCommand.Rm.class
        })
public final class TemplateCommand {
    private static final String BUILD = "NAME for its newest build, NAME:TAG or NAME:BUILD.";

    @Command(
            name = "logs",
            description = "Prints a build's log until the build has ended. Exits with 1 if it failed or was cancelled.")
    static final class Logs implements Callable<Integer> {
        @Parameters(paramLabel = "NAME", description = BUILD)
        String name = "";

        @Option(names = "--json", description = "Print each line as a JSON object.")
        boolean json;

        @Override
        public Integer call() {
            try (var server = ServerConnection.find()) {
                String failure = new BuildFollower(
                                server, TemplateName.parse(name).findBuild(server.api()))
                        .follow(line ->
                                Printer.line(json ? line.compactJson() : BuildFollower.describe(line.document())))
                        .document()
                        .failure();
                if (failure != null) {
                    Printer.note(failure);
                    return ExitCode.SOFTWARE;
                }
                return ExitCode.OK;
            }
        }
    }

    @Command(name = "cancel", description = "Cancels a build, and prints its id.")
    static final class Cancel implements Runnable {
        @Parameters(paramLabel = "NAME", description = BUILD)
        String name = "";

        @Option(names = "--json", description = "Print the build as JSON.")
        boolean json;

        @Override
        public void run() {
            try (var server = ServerConnection.find()) {
                ApiReply<BuildDocument> build =
                        new BuildFollower(server, TemplateName.parse(name).findBuild(server.api())).cancel();
                Printer.line(json ? build.prettyJson() : build.document().id());
            }
        }
    }

    @Command(name = "tag", description = "Makes or moves a tag. Running sandboxes are left alone.")
    static final class Tag implements Runnable {
        @Parameters(index = "0", paramLabel = "NAME", description = "The build: NAME, NAME:TAG or NAME:BUILD.")
        String name = "";

        @Parameters(index = "1", paramLabel = "TAG", description = "The tag that is to name it.")
        String tag = "";

        @Option(names = "--json", description = "Print the tag as JSON.")
        boolean json;

        @Override
        public void run() {
            TemplateReference target = TemplateName.parse(name).reference();
            var moved = TemplateName.parse(
                    target.name() + ":" + tag.replaceFirst("(?i)^" + Pattern.quote(target.name() + ":"), ""));
            try (var server = ServerConnection.find()) {
                ApiReply<TagDocument> reply =
                        server.api().put(moved.tagRoute(), new NewTag(target.tag()), TagDocument.class);
                Printer.line(json ? reply.prettyJson() : moved.reference().toString());
            }
        }
    }

    @Command(name = "pool", description = "Sets how many VMs of a template are kept warm.")
    static final class SetPool implements Runnable {
        @Parameters(paramLabel = "NAME", description = "NAME or NAME:TAG.")
        String name = "";

        @Option(names = "--min", paramLabel = "N", description = "Keep this many at all times (default: 0).")
        @Nullable
        Integer min;

        @Option(names = "--max", paramLabel = "N", description = "Let demand raise it to this many.")
        @Nullable
        Integer max;

        @Option(names = "--reset", description = "Follow the server's settings again.")
        boolean reset;

        @Option(names = "--json", description = "Print the tag as JSON.")
        boolean json;

        @Override
        public void run() {
            if (reset == (min != null || max != null)) {
                throw FirepitException.invalid("--min", "give --min or --max, or else --reset");
            }
            String route = TemplateName.parse(name).tagRoute() + "/pool";
            try (var server = ServerConnection.findOrStart()) {
                ApiReply<TagDocument> tag = reset
                        ? server.api().delete(route, TagDocument.class)
                        : server.api().put(route, new NewPool(requireNonNullElse(min, 0), max), TagDocument.class);
                Printer.line(json ? tag.prettyJson() : TemplateLsCommand.pool(tag.document()));
            }
        }
    }

    @Command(name = "rm", description = "Deletes templates, tags or builds. Their sandboxes are unharmed.")
    static final class Rm implements Callable<Integer> {
        @Parameters(
                arity = "1..*",
                paramLabel = "NAME",
                description = "NAME with all its builds, NAME:TAG for a tag alone, or NAME:BUILD.")
        List<String> names = new ArrayList<>();

        @Mixin
        DeletionReport deletions = new DeletionReport();

        @Override
        public Integer call() {
            return deletions.run(names, (server, text) -> {
                var name = TemplateName.parse(text);
                server.api()
                        .delete(
                                name.build().isPresent()
                                        ? "/builds/" + name.findBuild(server.api())
                                        : name.hasTag() ? name.tagRoute() : name.route());
            });
        }
    }
}
