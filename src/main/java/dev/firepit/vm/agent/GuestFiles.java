package dev.firepit.vm.agent;

import static dev.firepit.base.error.ErrorCode.FILE_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.IS_A_DIRECTORY;
import static dev.firepit.base.error.ErrorCode.NOT_A_DIRECTORY;
import static dev.firepit.base.error.ErrorCode.TOO_LARGE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;

/**
 * The files of one guest. Each call acts with the permissions of {@code user}, a name or a uid, and a relative path
 * starts at that user's home. The streams that it returns must be closed, and fail with {@link FirepitException}.
 */
public final class GuestFiles {
    private static final Duration REMOVE_DEADLINE = Duration.ofMinutes(10);

    private static final int MAX_TEXT_BYTES = 4 << 20;

    private final AgentConnectionPool connections;

    GuestFiles(AgentConnectionPool connections) {
        this.connections = connections;
    }

    /**
     * Returns a value for the {@code user} parameter of any method here that skips permission checks. Relative paths
     * and the ownership of new files are still this user's.
     */
    public static String withoutPermissionChecks(String user) {
        return ":" + user;
    }

    /** The user's own name, whether or not it has passed through {@link #withoutPermissionChecks}. */
    public static String nameOf(String user) {
        return user.startsWith(":") ? user.substring(1) : user;
    }

    /** Opens a regular file, following links. It is read to its end, which in /proc differs from its size. */
    public InputStream read(String user, String path) {
        return new FileDownload.OfFile(
                connections.begin(RequestFrame.onPath(AgentOperation.READ, user, path), Deadline.standard()));
    }

    /**
     * Replaces the file atomically when all of the content has arrived, following links and making missing parents.
     * Without a mode, a replaced file keeps its own and a new one gets 0644.
     */
    public FileInfo write(String user, String path, InputStream content, OptionalInt mode) {
        return write(user, path, content, mode, Map.of());
    }

    /** The file gets these extended attributes, and no others. */
    public FileInfo write(
            String user, String path, InputStream content, OptionalInt mode, Map<String, String> attributes) {
        if (mode.isPresent() && (mode.getAsInt() & ~FileInfo.MODE_BITS) != 0) {
            throw FirepitException.invalid("mode", "is out of range; use octal 0 to 7777");
        }
        var upload = new FileUpload(content, attributes);
        try (AgentCall call =
                connections.begin(upload.first(user, path, true, mode, Optional.empty()), Deadline.standard())) {
            call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE));
            upload.sendRest(call);
            return FileInfo.from(call.finish());
        }
    }

    /** Returns the folder's entries, sorted by name. */
    public List<FileInfo> list(String user, String path) {
        Deadline deadline = Deadline.standard();
        try (AgentCall call = connections.begin(
                RequestFrame.onPath(AgentOperation.WALK, user, path).flag(false), deadline)) {
            return call.collect(deadline, reply -> FileInfo.from(reply.expect(ReplyFrame.Kind.ENTRY))).stream()
                    .sorted(Comparator.comparing(FileInfo::name))
                    .toList();
        }
    }

    /**
     * Like {@link #list}, for a folder of any size, unordered, and only in a newly booted VM. With each entry comes its
     * inode's number if it is a file that has several names, and otherwise 0.
     */
    public void forEachIn(String user, String path, ObjLongConsumer<FileInfo> reader) {
        Function<ReplyFrame, Boolean> readEntry = reply -> {
            if (reply.kind() == ReplyFrame.Kind.DONE) {
                return false;
            }
            reader.accept(FileInfo.from(reply.expect(ReplyFrame.Kind.ENTRY)), reply.size());
            return true;
        };
        try (AgentCall call = connections.begin(
                RequestFrame.onPath(AgentOperation.WALK, user, path).flag(false), Deadline.standard())) {
            boolean more = call.parse(readEntry);
            while (more) {
                more = call.next(Deadline.standard(), readEntry);
            }
        }
    }

    /** Describes a symbolic link itself, not its target. */
    public FileInfo stat(String user, String path) {
        return FileInfo.from(
                connections.request(RequestFrame.onPath(AgentOperation.STAT, user, path), Deadline.standard()));
    }

    /** Like {@link #stat}, but empty if there is no such file. */
    public Optional<FileInfo> find(String user, String path) {
        return emptyIfMissing(() -> stat(user, path));
    }

    /** Reads a small file as ISO 8859-1, which preserves every byte. The result is empty if there is no such file. */
    public Optional<String> readText(String user, String path) {
        return emptyIfMissing(() -> {
            try (InputStream content = read(user, path)) {
                String text = new String(content.readNBytes(MAX_TEXT_BYTES), ISO_8859_1);
                if (content.read() >= 0) {
                    throw new FirepitException(
                            TOO_LARGE,
                            "%s has over %d MiB, which is too much for its kind".formatted(path, MAX_TEXT_BYTES >> 20));
                }
                return text;
            } catch (IOException e) {
                throw FirepitException.couldNot("read the guest's " + path, e);
            }
        });
    }

    /** The counterpart of {@link #readText}. */
    public void writeText(String user, String path, String text) {
        write(user, path, new ByteArrayInputStream(text.getBytes(ISO_8859_1)), OptionalInt.empty());
    }

    private static <T> Optional<T> emptyIfMissing(Supplier<T> call) {
        try {
            return Optional.of(call.get());
        } catch (FirepitException e) {
            if (e.code() != FILE_NOT_FOUND && e.code() != NOT_A_DIRECTORY && e.code() != IS_A_DIRECTORY) {
                throw e;
            }
            return Optional.empty();
        }
    }

    /** Makes the folder and its parents. It's no error if the folder is there. */
    public FileInfo mkdir(String user, String path) {
        return FileInfo.from(
                connections.request(RequestFrame.onPath(AgentOperation.MKDIR, user, path), Deadline.standard()));
    }

    /** Renames within one filesystem, making missing parents and replacing a file at {@code to}. */
    public FileInfo move(String user, String from, String to) {
        RequestFrame request =
                RequestFrame.onPath(AgentOperation.MOVE, user, from).path("to", to);
        return FileInfo.from(connections.request(request, Deadline.standard()));
    }

    /** Removes a file, a link or a folder. It never follows the last link of the path, or any below it. */
    public void remove(String user, String path, boolean recursive) {
        String name = GuestPaths.name(GuestPaths.normalize(path));
        if (name.isEmpty() || name.equals("/") || name.equals("..")) {
            throw FirepitException.invalid("path", "'%s' can't be removed; name a file or folder".formatted(path));
        }
        RequestFrame request = RequestFrame.onPath(AgentOperation.REMOVE, user, GuestPaths.normalize(path))
                .flag(recursive);
        connections.request(request, Deadline.in(REMOVE_DEADLINE));
    }

    /** Returns once the watch is in place, so no later change is missed. */
    public FileWatch watch(String user, String path, boolean recursive) {
        RequestFrame request =
                RequestFrame.onPath(AgentOperation.WATCH, user, path).flag(recursive);
        return new FileWatch(connections.begin(request, Deadline.standard()));
    }

    /** A tar of the folder's contents, with names relative to it. Devices, sockets and pipes are left out. */
    public InputStream readTar(String user, String path) {
        return new TarDownload(connections.begin(
                RequestFrame.onPath(AgentOperation.WALK, user, path).flag(true), Deadline.standard()));
    }

    /**
     * Unpacks a tar into the folder, which is made if missing. After a failure, whole files may have been unpacked.
     *
     * @param onFile gets the relative name of each file or link before it is sent
     */
    public void writeTar(String user, String path, InputStream tar, Consumer<String> onFile) {
        try (TreeUpload tree = writeTree(user, path)) {
            new TarUpload(tree, user, path).unpack(tar, onFile);
        }
    }

    /** Begins an upload of many files into this folder, which is made if it is missing. */
    public TreeUpload writeTree(String user, String folder) {
        try (var undo = new Undo()) {
            AgentCall call = undo.add(
                    connections.begin(RequestFrame.onPath(AgentOperation.MKDIR, user, folder), Deadline.standard()),
                    AgentCall::close);
            call.parse(reply -> reply.expect(ReplyFrame.Kind.DONE));
            undo.dismiss();
            return new TreeUpload(call);
        }
    }
}
