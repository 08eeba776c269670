package dev.firepit.app.cli.copy;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;

import dev.firepit.app.cli.connection.ServerConnection;
import dev.firepit.app.cli.copy.CopyItem.Kind;
import dev.firepit.app.cli.options.CheckpointIds;
import dev.firepit.app.cli.options.SandboxIds;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.client.ApiClient;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.StandardStreams;
import dev.firepit.base.host.Terminal;
import dev.firepit.volume.VolumeService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit cp} command. */
@Command(
        name = "cp",
        description = "Copies a file or a folder into or out of a sandbox or a volume.",
        footer = "%nOne side is ID:PATH or volume:NAME/PATH. End SOURCE with /. to copy only a folder's contents.%n"
                + "In place of the local path, - is a tar on standard input or output.")
public final class CpCommand implements Runnable {
    private static final Pattern IN_SANDBOX = Pattern.compile("([^/.:][^/:]*|):(.*)", Pattern.DOTALL);
    private static final String TAR_STREAM = "-";
    private static final String VOLUME = "volume";

    @Option(
            names = {"-u", "--user"},
            paramLabel = "USER",
            description =
                    "The account that reads or writes in the sandbox (default: user). For a volume, the UID[:GID] of what is written (default: 1000).")
    @Nullable
    String user;

    @Option(
            names = {"-L", "--follow-link"},
            description = "If SOURCE is a link, copy what it names.")
    boolean followLink;

    @Option(names = "--no-wake", description = "Copy out of a paused, suspended or stopped sandbox, and leave it so.")
    boolean noWake;

    @Option(names = "--checkpoint", description = "Copy out of the checkpoint that has the ID.")
    boolean checkpoint;

    @Parameters(index = "0", paramLabel = "SOURCE", description = "What to copy.")
    String source = "";

    @Parameters(index = "1", paramLabel = "TARGET", description = "Its new name, or a folder to put it in.")
    String target = "";

    @Override
    public void run() {
        Matcher from = IN_SANDBOX.matcher(source);
        Matcher to = IN_SANDBOX.matcher(target);
        boolean outward = from.matches();
        if (outward == to.matches() || source.isEmpty() || target.isEmpty()) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "write one side as ID:PATH or volume:NAME/PATH and the other as a local path, with ./ before it if it has a colon");
        }
        Matcher remote = outward ? from : to;
        boolean inVolume = remote.group(1).equals(VOLUME);
        if ((noWake || checkpoint) && (inVolume || !outward)) {
            throw new FirepitException(
                    INVALID_REQUEST, "--no-wake and --checkpoint only read; give SOURCE as ID:PATH, or leave them out");
        }
        String[] parts = inVolume
                ? (remote.group(2) + (remote.group(2).contains("/") ? "" : "/")).split("/", 2)
                : new String[] {
                    checkpoint ? CheckpointIds.check(remote.group(1)) : SandboxIds.check(remote.group(1)),
                    remote.group(2)
                };
        if (inVolume) {
            VolumeService.requireValidName("NAME", parts[0]);
        }
        String path = parts[1].isEmpty() ? "." : parts[1];
        try (var server = ServerConnection.find()) {
            var guest = inVolume ? GuestSide.ofVolume(server.api(), parts[0], user) : guestSide(server.api(), parts[0]);
            if (outward) {
                copyOut(guest, path);
            } else {
                copyIn(guest, path);
            }
        } catch (IOException e) {
            throw LocalFileError.couldNot("copy %s to %s".formatted(source, target), e);
        }
    }

    private GuestSide guestSide(ApiClient api, String id) {
        if (checkpoint) {
            return GuestSide.ofCheckpoint(api, id, user);
        }
        GuestSide sandbox = GuestSide.ofSandbox(api, SandboxIds.resolve(api, id), user);
        return noWake ? sandbox.withoutWaking() : sandbox;
    }

    private void copyOut(GuestSide guest, String path) throws IOException {
        var found = CopyPlan.source(guest, path, followLink);
        if (target.equals(TAR_STREAM)) {
            refuseTerminal(Terminal.isOutput());
            var tar = new TarSink(StandardStreams.output());
            guest.send(found.path(), found.item(), found.name(), tar);
            tar.finish();
            return;
        }
        var plan = CopyPlan.of(found, new LocalSide(), target);
        try (var folder = new FolderSink(Path.of(plan.folder()))) {
            Runtime.getRuntime().addShutdownHook(new Thread(folder::deleteTempFile));
            guest.send(found.path(), found.item(), plan.name(), folder);
        }
    }

    private void copyIn(GuestSide guest, String path) throws IOException {
        if (source.equals(TAR_STREAM)) {
            refuseTerminal(Terminal.isInput());
            guest.unpack(CopyPlan.existingFolder(guest, path), StandardStreams.input());
            return;
        }
        var local = new LocalSide();
        var found = CopyPlan.source(local, source, followLink);
        var plan = CopyPlan.of(found, guest, path);
        if (found.item().kind() == Kind.FILE) {
            try (var content = Files.newInputStream(Path.of(found.path()))) {
                guest.write(plan.path(), found.item().mode(), content);
            }
        } else {
            guest.receive(plan.folder(), sink -> local.send(found.path(), found.item(), plan.name(), sink));
        }
    }

    private static void refuseTerminal(boolean isTerminal) {
        if (isTerminal) {
            throw new FirepitException(INVALID_REQUEST, "- stands for a tar, not a terminal; use a pipe or a file");
        }
    }
}
