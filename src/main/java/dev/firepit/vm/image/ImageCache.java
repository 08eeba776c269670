package dev.firepit.vm.image;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.function.Consumer;

/** The cache folder, shared between processes. An entry is a folder that is either complete or absent. */
final class ImageCache {
    private static final String DRAFT = ".draft";
    private static final String OWN_ENTRY_PATTERN =
            "lock|build\\.log|(image|initramfs|firecracker)-(.*-)?[0-9a-f]{16,}";

    /** Excludes other threads, because a file lock only excludes other processes. */
    private static final Object PROCESS_LOCK = new Object();

    @FunctionalInterface
    interface Filler {
        void fill(Path draft) throws IOException;
    }

    private final Path folder;

    ImageCache(Settings settings) {
        folder = settings.folders().cacheDir();
    }

    Path resolve(String name) {
        return folder.resolve(name);
    }

    boolean has(String name) {
        return Files.isDirectory(resolve(name));
    }

    /** Returns the entry, first making it if no process has. */
    Path ensure(String name, Consumer<String> progress, Filler filler) {
        if (!has(name)) {
            try {
                makeUnderLock(name, progress, filler);
            } catch (AccessDeniedException e) {
                throw new FirepitException(
                        HOST_FAULT,
                        "the cache folder %s is not writable; run as root, or set FIREPIT_CACHE_DIR".formatted(folder),
                        e);
            } catch (IOException e) {
                throw FirepitException.couldNot("fill the cache folder " + folder, e);
            }
        }
        return resolve(name);
    }

    private void makeUnderLock(String name, Consumer<String> progress, Filler filler) throws IOException {
        if (!Files.isDirectory(folder)) {
            Files.createDirectories(folder);
            Files.setPosixFilePermissions(folder, PosixFilePermissions.fromString("rwxr-xr-x"));
        }
        synchronized (PROCESS_LOCK) {
            try (var lock = FileChannel.open(resolve("lock"), CREATE, WRITE)) {
                if (lock.tryLock() == null) {
                    progress.accept("waiting for another process that is filling " + folder);
                    lock.lock();
                }
                if (!has(name)) {
                    make(name, filler);
                }
            }
        }
    }

    private void make(String name, Filler filler) throws IOException {
        deleteDrafts();
        try {
            Path draft = Files.createTempDirectory(folder, DRAFT);
            // apt downloads as an unprivileged user if that user can reach the folder.
            Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rwxr-xr-x"));
            Path entry = Files.createDirectory(draft.resolve("entry"));
            filler.fill(entry);
            makeReadableAndSync(entry);
            Files.move(entry, resolve(name), StandardCopyOption.ATOMIC_MOVE);
            HostFiles.sync(folder);
        } finally {
            deleteDrafts();
        }
    }

    /**
     * Deletes only the entries that Firepit made, and then the folder if it is empty. The setting may name a folder
     * that also holds other files.
     */
    void purge() {
        deleteDrafts();
        HostFiles.list(folder).stream()
                .filter(path -> String.valueOf(path.getFileName()).matches(OWN_ENTRY_PATTERN))
                .forEach(HostFiles::deleteTree);
        if (HostFiles.list(folder).isEmpty()) {
            HostFiles.deleteEntry(folder);
        }
    }

    private void deleteDrafts() {
        HostFiles.list(folder).stream()
                .filter(path -> String.valueOf(path.getFileName()).startsWith(DRAFT))
                .forEach(HostFiles::deleteTree);
    }

    /**
     * Makes an entry world-readable and syncs it. VMMs run under other uids, so the caller's umask must not decide who
     * can read it.
     */
    private static void makeReadableAndSync(Path path) throws IOException {
        if (Files.isDirectory(path)) {
            for (Path child : HostFiles.list(path)) {
                makeReadableAndSync(child);
            }
        }
        Files.setPosixFilePermissions(
                path, PosixFilePermissions.fromString(Files.isExecutable(path) ? "rwxr-xr-x" : "rw-r--r--"));
        HostFiles.sync(path);
    }
}
