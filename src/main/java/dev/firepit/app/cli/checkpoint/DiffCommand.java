package dev.firepit.app.cli.checkpoint;

import static dev.firepit.app.client.ApiClient.route;
import static dev.firepit.base.error.ErrorCode.CHECKPOINT_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.options.CheckpointIds;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiClient;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.Terminal;
import dev.firepit.http.api.sandbox.CheckpointDocument;
import dev.firepit.http.api.sandbox.CheckpointResource.CheckpointPage;
import dev.firepit.http.api.sandbox.DiffResource.Diff;
import dev.firepit.http.api.sandbox.SandboxDocument;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit diff} command. */
@Command(
        name = "diff",
        description =
                "Lists the files added (A), changed (C) and deleted (D) since a checkpoint, or prints or applies them as a patch.")
public final class DiffCommand implements Runnable {
    private static final Pattern ESCAPED = Pattern.compile("[^\\\\\\t\\n]+");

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

    @Option(names = "--limit", paramLabel = "N", description = "List at most this many. A patch of more is refused.")
    @Nullable
    Integer limit;

    @Option(names = "--json", description = "Print {\"items\": [...], \"truncated\": ...} as JSON.")
    boolean json;

    @Option(
            names = "--exclude",
            paramLabel = "PATTERN",
            description = "Leave out what matches, as a line of .gitignore would. It can be repeated.")
    List<String> excludes = new ArrayList<>();

    @Option(names = "--gitignore", description = "Leave out .git, and what the .gitignore files under PATH name.")
    boolean gitignore;

    @Option(names = "--patch", description = "Print a patch that `git apply` takes, with paths relative to PATH.")
    boolean patch;

    @Option(
            names = "--apply",
            paramLabel = "DIR",
            description = "Make the same changes in this local copy of PATH, unless those files were changed there.")
    @Nullable
    String folder;

    @Override
    public void run() {
        if (patch && (json || folder != null)) {
            throw FirepitException.invalid("--patch", "can't be combined with --json or --apply; leave one out");
        }
        if (folder != null && (path == null || folder.isEmpty())) {
            throw FirepitException.invalid(
                    "--apply", "needs a local folder, and --path for the sandbox's folder that it is a copy of");
        }
        try (var server = ServerConnection.find()) {
            if (folder != null) {
                apply(server.api(), Path.of(folder));
            } else if (patch) {
                print(server.api());
            } else {
                list(server.api());
            }
        } catch (IOException e) {
            throw LocalFileError.couldNot(patch ? "read the whole patch" : "apply the patch", e);
        }
    }

    private String options() {
        return (path == null ? "" : route("&path=%s", path))
                + (limit == null ? "" : "&limit=" + limit)
                + excludes.stream()
                        .map(pattern -> route("&exclude=%s", pattern))
                        .collect(joining())
                + (gitignore ? "&gitignore=true" : "");
    }

    private void list(ApiClient api) {
        ApiReply<Diff> reply = api.get(diffRoute(api) + options(), Diff.class);
        Diff diff = reply.document();
        if (json) {
            Printer.line(reply.prettyJson());
        } else {
            diff.items().forEach(item -> Printer.line(line(item.change(), item.path())));
        }
        if (diff.truncated()) {
            Printer.note("the list was truncated after %d; raise --limit, or narrow it with --path"
                    .formatted(diff.items().size()));
        }
    }

    private InputStream download(ApiClient api) {
        return api.download(diffRoute(api) + options() + "&format=patch");
    }

    private void print(ApiClient api) throws IOException {
        try (InputStream content = download(api)) {
            if (!Terminal.isOutput()) {
                content.transferTo(StandardStreams.output());
                return;
            }
            var text = new InputStreamReader(content, UTF_8);
            var piece = new char[1 << 16];
            for (int count = text.read(piece); count >= 0; count = text.read(piece)) {
                Printer.out(UTF_8.encode(forTerminal(new String(piece, 0, count))));
            }
        }
    }

    /** Spells out what a terminal would hide or act on, and keeps the lines, tabs and backslashes of code. */
    static String forTerminal(String text) {
        return ESCAPED.matcher(text).replaceAll(run -> Matcher.quoteReplacement(Printer.escapeControls(run.group())));
    }

    private void apply(ApiClient api, Path target) throws IOException {
        List<FolderPatcher.Applied> changes;
        try (var patcher = new FolderPatcher(target);
                InputStream content = download(api)) {
            Runtime.getRuntime().addShutdownHook(new Thread(patcher::close));
            changes = patcher.apply(content);
        }
        if (json) {
            ObjectNode document = JsonNodeFactory.instance.objectNode();
            ArrayNode items = document.putArray("items");
            changes.forEach(item -> items.addObject()
                    .put("path", item.path())
                    .put("change", item.change().wireName()));
            Printer.line(document.put("truncated", false).toPrettyString());
        } else {
            changes.forEach(item -> Printer.line(line(item.change().wireName(), item.path())));
        }
    }

    static String line(String change, String path) {
        String letter = switch (change) {
            case "added" -> "A";
            case "removed" -> "D";
            default -> "C";
        };
        return letter + " " + Printer.escapeControls(path);
    }

    private String diffRoute(ApiClient api) {
        if (to != null && !isSandbox(api, to)) {
            return route("/checkpoints/%s/diff?to=%s", CheckpointIds.check(from), to);
        }
        if (to != null) {
            requireUnambiguous(api, to);
        }
        return route("/sandboxes/%s/diff?since=%s", to == null ? sourceSandbox(api) : to, from);
    }

    /** Refuses a sandbox's name that a checkpoint in the lineage of A has too. */
    private void requireUnambiguous(ApiClient api, String word) {
        String sandbox = api.get(route("/sandboxes/%s", word), SandboxDocument.class)
                .document()
                .id();
        if (sandbox.equals(word) || !SandboxIds.isWellFormed(from)) {
            return;
        }
        String lineage;
        try {
            lineage = api.get(route("/checkpoints/%s", from), CheckpointDocument.class)
                    .document()
                    .lineage();
        } catch (FirepitException e) {
            if (e.code() != CHECKPOINT_NOT_FOUND) {
                throw e;
            }
            // A is a name, which it can be only if B is a sandbox.
            return;
        }
        if (!api.get(route("/checkpoints?lineage=%s&name=%s&limit=1", lineage, word), CheckpointPage.class)
                .document()
                .items()
                .isEmpty()) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "'%s' names both sandbox %s and a checkpoint; give the id of the one that you mean, which `%s` lists for checkpoints"
                            .formatted(word, sandbox, Hint.command("checkpoint ls")));
        }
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
