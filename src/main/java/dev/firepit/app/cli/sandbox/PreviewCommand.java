package dev.firepit.app.cli.sandbox;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.LINK_NOT_FOUND;
import static java.util.Objects.requireNonNull;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Ids;
import dev.firepit.http.api.process.PortResource.NewPreviewLink;
import dev.firepit.http.api.process.PreviewLinkDocument;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit preview} command and its subcommands. */
@Command(
        name = "preview",
        description = "Prints a link that opens one of a sandbox's private ports in a browser.",
        subcommands = {PreviewCommand.Ls.class, PreviewCommand.Revoke.class})
public final class PreviewCommand implements Runnable {
    @Parameters(index = "0", arity = "0..1", paramLabel = "ID", description = "The sandbox.")
    @Nullable
    String id;

    @Parameters(index = "1", arity = "0..1", paramLabel = "PORT", description = "The port of its HTTP server.")
    @Nullable
    Integer port;

    @Option(names = "--ttl", paramLabel = "SECONDS", description = "How long the link works (default: an hour).")
    @Nullable
    Integer ttl;

    @Option(names = "--json", description = "Print the link as JSON, with its id and expiry.")
    boolean json;

    @Override
    public void run() {
        if (id == null || port == null) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "name the sandbox and the port; `%s` lists a sandbox's ports".formatted(Hint.command("ports ID")));
        }
        String links = route("/sandboxes/%s/ports/%s/links", SandboxIds.check(id), port);
        try (var server = ServerConnection.find()) {
            ApiReply<PreviewLinkDocument> link =
                    server.api().post(links, new NewPreviewLink(ttl), PreviewLinkDocument.class);
            Printer.line(
                    json ? link.prettyJson() : requireNonNull(link.document().url()));
        }
    }

    @Command(name = "ls", description = "Lists a sandbox's preview links that still work.")
    static final class Ls implements Runnable {
        @Parameters(paramLabel = "ID", description = "The sandbox.")
        String id = "";

        @Option(
                names = {"-q", "--quiet"},
                description = "Print only ids.")
        boolean quiet;

        @Option(names = "--json", description = "Print {\"items\": [...]} as JSON.")
        boolean json;

        @Override
        public void run() {
            if (quiet && json) {
                throw FirepitException.invalid("--json", "it can't go with -q; drop one of them");
            }
            try (var server = ServerConnection.find()) {
                List<ApiReply<PreviewLinkDocument>> links = server.api()
                        .getAll(route("/sandboxes/%s/links", SandboxIds.check(id)), PreviewLinkDocument.class);
                if (quiet || json) {
                    Printer.items(links, json, PreviewLinkDocument::id);
                    return;
                }
                var table = new TextTable("LINK", "PORT", "AGE", "EXPIRES");
                Instant now = Instant.now();
                for (PreviewLinkDocument link : ApiReply.documents(links)) {
                    table.add(List.of(
                            link.id(),
                            String.valueOf(link.port()),
                            TextTable.span(link.createdAt(), now),
                            "in " + TextTable.span(now, link.expiresAt())));
                }
                Printer.line(table.text());
            }
        }
    }

    @Command(name = "revoke", description = "Revokes preview links, and closes the connections that they opened.")
    static final class Revoke implements Runnable {
        @Parameters(index = "0", paramLabel = "ID", description = "The sandbox.")
        String id = "";

        @Parameters(index = "1..*", arity = "1..*", paramLabel = "LINK", description = "The links' ids.")
        List<String> links = new ArrayList<>();

        @Override
        public void run() {
            try (var server = ServerConnection.find()) {
                for (String link : links) {
                    if (!Ids.isWellFormed(link)) {
                        throw new FirepitException(
                                LINK_NOT_FOUND,
                                "give a link's id, and not its URL; `%s` lists them"
                                        .formatted(Hint.command("preview ls " + id)));
                    }
                    server.api().delete(route("/sandboxes/%s/links/%s", SandboxIds.check(id), link));
                    Printer.line(link);
                }
            }
        }
    }
}
