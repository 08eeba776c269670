package dev.firepit.backup;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.backup.chunk.ChunkFolder;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.HostFiles;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** The layout of a folder of backups, and its lock: one process changes it, or several read it. */
final class BackupFolder implements Closeable {
    private static final int FORMAT = 1;
    private static final String MARKER = "firepit-backups";
    private static final String SUFFIX = ".jsonl.gz";

    private final Path root;
    private final FileChannel marker;
    private final ChunkFolder chunks;

    private BackupFolder(Path root, FileChannel marker) {
        this.root = root;
        this.marker = marker;
        this.chunks = new ChunkFolder(root.resolve("chunks"), drafts());
    }

    /** Opens the folder to add a backup. If it holds no backups yet, creates it or takes over an empty one. */
    static BackupFolder openToAdd(Path root, Consumer<String> notes) throws IOException {
        if (!Files.exists(root.resolve(MARKER))) {
            requireEmptyOrAbsent(root);
            HostFiles.makePrivateFolder(root);
            Files.write(root.resolve(MARKER), new byte[0], StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        }
        BackupFolder folder = openToChange(root);
        try {
            folder.prepare(notes);
            return folder;
        } catch (IOException | RuntimeException e) {
            folder.marker.close();
            throw e;
        }
    }

    private static void requireEmptyOrAbsent(Path root) {
        if (!Files.exists(root) && !Files.isDirectory(root.resolveSibling("."))) {
            // A missing parent usually means that a disk isn't mounted, so parents aren't created.
            throw refuse("the folder above %s doesn't exist; make it, or mount its disk".formatted(root));
        }
        if (Files.exists(root)
                && (!Files.isDirectory(root)
                        || !HostFiles.list(root).stream().allMatch(path -> path.endsWith("lost+found")))) {
            throw refuse("%s is neither empty nor a folder of backups; name another".formatted(root));
        }
    }

    private void prepare(Consumer<String> notes) throws IOException {
        try {
            HostFiles.setMode(root, 0700);
        } catch (IOException e) {
            // Some filesystems have no modes, and not all of them report an error, so the result is checked below.
        }
        if (((int) Files.getAttribute(root, "unix:mode") & 077) != 0) {
            notes.accept("%s can't be made private, and it holds keys and guests' data; guard it by other means"
                    .formatted(root));
        }
        if (marker.size() == 0) {
            HostFiles.writeFully(marker, UTF_8.encode(FORMAT + "\n"), 0);
        }
        Files.createDirectories(manifests());
        Files.createDirectories(drafts());
    }

    /** Opens the folder under the exclusive lock, and removes the drafts that an earlier command left. */
    static BackupFolder openToChange(Path root) throws IOException {
        BackupFolder folder = open(root, false);
        HostFiles.deleteTree(folder.drafts());
        return folder;
    }

    /** Opens the folder under the shared lock. This writes nothing, so the folder may be read-only. */
    static BackupFolder openToRead(Path root) throws IOException {
        return open(root, true);
    }

    private static BackupFolder open(Path root, boolean shared) throws IOException {
        Path file = root.resolve(MARKER);
        if (!Files.exists(file)) {
            throw refuse(
                    "%s holds no backups; name the folder that `%s` wrote to".formatted(root, Hint.command("backup")));
        }
        var marker = shared
                ? FileChannel.open(file)
                : FileChannel.open(file, StandardOpenOption.READ, StandardOpenOption.WRITE);
        try {
            if (marker.tryLock(0, Long.MAX_VALUE, shared) == null) {
                throw new FirepitException(
                        WRONG_STATE, "another command is using the backups in %s; wait for it to end".formatted(root));
            }
            // Read through the same channel, because closing another channel to this file would release the lock.
            var start = ByteBuffer.allocate((int) Math.min(marker.size(), 64));
            HostFiles.readFully(marker, start, 0);
            String format = UTF_8.decode(start.flip()).toString().strip();
            if (!format.isEmpty() && !format.equals(String.valueOf(FORMAT))) {
                throw FolderFormat.newerVersionError(
                        root.toString(),
                        "its format is %s, and this version knows %d"
                                .formatted(format.lines().findFirst().orElse(""), FORMAT));
            }
            return new BackupFolder(root, marker);
        } catch (IOException | RuntimeException e) {
            marker.close();
            throw e;
        }
    }

    ChunkFolder chunks() {
        return chunks;
    }

    /** The folder for files that aren't part of a backup yet. The next command that changes the backups empties it. */
    Path drafts() {
        return root.resolve("drafts");
    }

    private Path manifests() {
        return root.resolve("manifests");
    }

    /** Lists the backups, oldest first. They are ordered by number, so a wrong clock can't make the newest look old. */
    List<BackupManifest> all() {
        return HostFiles.list(manifests()).stream()
                .map(file -> String.valueOf(file.getFileName()))
                .filter(name -> name.matches("[1-9]\\d{0,8}" + Pattern.quote(SUFFIX)))
                .map(name -> manifest(Integer.parseInt(name.replace(SUFFIX, ""))))
                .sorted(Comparator.comparingInt(BackupManifest::number))
                .toList();
    }

    BackupManifest require(int number) {
        if (!Files.exists(manifest(number).file())) {
            throw refuse("%s holds no backup %d; `%s` lists them"
                    .formatted(root, number, Hint.command("backup ls " + root)));
        }
        return manifest(number);
    }

    BackupManifest newest() {
        List<BackupManifest> all = all();
        if (all.isEmpty()) {
            throw refuse("%s holds no backup that was finished; name another folder".formatted(root));
        }
        return all.getLast();
    }

    private BackupManifest manifest(int number) {
        return new BackupManifest(number, manifests().resolve(number + SUFFIX));
    }

    /** Turns a draft manifest into a backup, after syncing every chunk that it refers to. */
    BackupManifest commit(Path draft) throws IOException {
        List<BackupManifest> all = all();
        BackupManifest next = manifest(all.isEmpty() ? 1 : all.getLast().number() + 1);
        HostFiles.syncFilesystem(root);
        Files.move(draft, next.file(), StandardCopyOption.ATOMIC_MOVE);
        HostFiles.sync(manifests());
        return next;
    }

    /**
     * Deletes the manifests and syncs their folder. Otherwise a power cut could bring back a backup whose chunks are
     * gone.
     */
    void delete(Collection<BackupManifest> unwanted) throws IOException {
        for (BackupManifest manifest : unwanted) {
            Files.delete(manifest.file());
        }
        if (!unwanted.isEmpty()) {
            HostFiles.sync(manifests());
        }
    }

    private static FirepitException refuse(String message) {
        return new FirepitException(INVALID_REQUEST, message);
    }

    @Override
    public void close() throws IOException {
        marker.close();
    }
}
