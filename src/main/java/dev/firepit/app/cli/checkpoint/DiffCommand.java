package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.CheckpointIds;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.DiffResource.Diff;
import dev.firepit.http.api.sandbox.DiffResource.DiffItem;
import dev.firepit.http.api.sandbox.SandboxDocument;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit diff} command. */
@Command(name = "diff", description = "Lists the files added (A), changed (C) and deleted (D) since a checkpoint.")
public final class DiffCommand implements Runnable {
    @Parameters(index = "0", paramLabel = "A", description = "A checkpoint's id, or its name if B is a sandbox.")
    String from = "";

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "B",
            description = "A checkpoint's id or name, or a sandbox (default: the sandbox that took A).")
    @Nullable
    String to;

    @Option(names = "--path", paramLabel = "PATH", description = "Only this absolute path and what is under it.")
    @Nullable
    String path;

    @Option(names = "--limit", paramLabel = "N", description = "List at most this many.")
    @Nullable
    Integer limit;

    @Option(names = "--json", description = "Print {\"items\": [...], \"truncated\": ...} as JSON.")
    boolean json;

    @Override
    public void run() {
        String options = (path == null ? "" : route("&path=%s", path)) + (limit == null ? "" : "&limit=" + limit);
        try (var server = ServerConnection.find()) {
            ApiReply<Diff> reply = server.api().get(diffRoute(server.api()) + options, Diff.class);
            Diff diff = reply.document();
            if (json) {
                Printer.line(reply.prettyJson());
            } else {
                diff.items().forEach(item -> Printer.line(line(item)));
            }
            if (diff.truncated()) {
                Printer.note("the list was truncated after %d; raise --limit, or narrow it with --path"
                        .formatted(diff.items().size()));
            }
        }
    }

    static String line(DiffItem item) {
        String letter = switch (item.change()) {
            case "added" -> "A";
            case "removed" -> "D";
            default -> "C";
        };
        return letter + " " + Printer.escapeControls(item.path());
    }

    private String diffRoute(ApiClient api) {
        if (to != null && !isSandbox(api, to)) {
            return route("/checkpoints/%s/diff?to=%s", CheckpointIds.check(from), to);
        }
        return route("/sandboxes/%s/diff?since=%s", to == null ? sourceSandbox(api) : to, from);
    }

    private String sourceSandbox(ApiClient api) {
        String sandbox = api.get(route("/checkpoints/%s", CheckpointIds.check(from)), CheckpointDocument.class)
                .document()
                .sandbox();
        if (!isSandbox(api, sandbox)) {
            throw new FirepitException(
                    SANDBOX_NOT_FOUND,
                    "sandbox %s, which took %s, is gone; name a checkpoint or a sandbox to compare it with"
                            .formatted(sandbox, from));
        }
        return sandbox;
    }

    private static boolean isSandbox(ApiClient api, String word) {
        try {
            api.get(route("/sandboxes/%s", SandboxIds.check(word)), SandboxDocument.class);
            return true;
        } catch (FirepitException e) {
            if (e.code() != SANDBOX_NOT_FOUND) {
                throw e;
            }
            return false;
        }
    }
}
