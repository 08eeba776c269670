package dev.firepit.app.cli.copy;

import static dev.firepit.base.error.ErrorCode.IS_A_DIRECTORY;
import static dev.firepit.base.error.ErrorCode.NOT_A_DIRECTORY;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Writes a guest's items under a local folder, and nowhere else. It never goes through a link, and never writes into
 * an existing file, which may be a hard link: a new file takes its name. A folder is never replaced, so a path that
 * was checked stays safe.
 */
final class FolderSink implements CopyItem.Sink, AutoCloseable {
    /** No setuid, setgid or sticky bit. */
    private static final int PERMISSIONS = 0777;

    private final Path root;
    private final String tempName = ".firepit-" + UUID.randomUUID();
    private final Set<String> written = new HashSet<>();
    private final List<CopyItem> newFolders = new ArrayList<>();
    private volatile @Nullable Path tempFile;

    FolderSink(Path root) {
        this.root = root;
    }

    @Override
    public void accept(CopyItem item, InputStream content) throws IOException {
        try {
            Path path = makeParents(item.name());
            switch (item.kind()) {
                case FOLDER -> {
                    if (makeFolder(path, withPermissions("rwx------"))) {
                        newFolders.add(item);
                    }
                }
                case FILE, SYMLINK, HARD_LINK -> replace(path, item, content);
                case SPECIAL -> item.noteSkipped();
            }
        } catch (InvalidPathException e) {
            throw GuestTarReader.refusal("a name that no file can have here, '%s'".formatted(e.getInput()));
        }
    }

    /** Removes a half-written file. Safe to call from a shutdown hook. */
    void deleteTempFile() {
        Path unfinished = tempFile;
        if (unfinished != null) {
            var _ = unfinished.toFile().delete();
        }
    }

    /**
     * Sets the modes of new folders last, innermost first, so that no other user can plant a link in one during the
     * copy.
     */
    @Override
    public void close() throws IOException {
        deleteTempFile();
        for (CopyItem folder : newFolders.reversed()) {
            setAttributes(root.resolve(folder.name()), folder);
        }
    }

    private Path makeParents(String name) throws IOException {
        Path path = root;
        for (Path part : Path.of(name)) {
            if (!path.equals(root)) {
                makeFolder(path);
            }
            path = path.resolve(part);
        }
        return path;
    }

    /** Returns whether the folder is new. One that was there keeps its mode. */
    private static boolean makeFolder(Path path, FileAttribute<?>... attributes) throws IOException {
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            return false;
        }
        if (Files.exists(path, NOFOLLOW_LINKS)) {
            String what = Files.isSymbolicLink(path) ? "a link, which a copy never follows" : "a file";
            throw new FirepitException(
                    NOT_A_DIRECTORY,
                    "the sandbox has a folder where %s is %s; move it away, or copy elsewhere".formatted(path, what));
        }
        Files.createDirectory(path, attributes);
        return true;
    }

    private void replace(Path path, CopyItem item, InputStream content) throws IOException {
        if (Files.isDirectory(path, NOFOLLOW_LINKS)) {
            throw new FirepitException(
                    IS_A_DIRECTORY,
                    "the sandbox has a file where %s is a folder; move it away, or copy elsewhere".formatted(path));
        }
        if (written.contains(item.name())) {
            throw GuestTarReader.refusal("two files named '%s', or names that aren't UTF-8".formatted(item.name()));
        }
        Path fresh = path.resolveSibling(tempName);
        tempFile = fresh;
        switch (item.kind()) {
            case SYMLINK -> Files.createSymbolicLink(fresh, Path.of(item.link()));
            case HARD_LINK -> {
                if (!written.contains(item.link())) {
                    throw GuestTarReader.refusal("a hard link to '%s', which it hadn't sent".formatted(item.link()));
                }
                Files.createLink(fresh, root.resolve(item.link()));
            }
            default -> {
                try (var file = Files.newByteChannel(fresh, Set.of(CREATE_NEW, WRITE), withPermissions("rw-------"))) {
                    content.transferTo(Channels.newOutputStream(file));
                }
                setAttributes(fresh, item);
            }
        }
        Files.move(fresh, path, ATOMIC_MOVE);
        written.add(item.name());
    }

    private static void setAttributes(Path path, CopyItem item) throws IOException {
        Files.setLastModifiedTime(path, item.modified());
        Files.setAttribute(path, "unix:mode", item.mode() & PERMISSIONS, NOFOLLOW_LINKS);
    }

    private static FileAttribute<?> withPermissions(String permissions) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions));
    }
}
