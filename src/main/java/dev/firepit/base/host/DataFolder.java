package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** The layout of the data folder, and the lock that gives it to one process at a time. */
public record DataFolder(Path root) {
    private static final String SERVER_LOCK = "server.lock";
    private static final String START_LOCK = "start.lock";
    private static final String BACKUP_LOCK = "backup.lock";
    private static final List<String> LOCKS = List.of(BACKUP_LOCK, START_LOCK, SERVER_LOCK);

    /** Held until closed, or until the process ends however it ends. */
    public record Lock(FileChannel channel) implements AutoCloseable {
        @Override
        public void close() {
            try {
                channel.close();
            } catch (IOException e) {
                throw FirepitException.couldNot("release the data folder's lock", e);
            }
        }
    }

    public static DataFolder of(Settings settings) {
        return new DataFolder(settings.folders().dataDir());
    }

    public Path catalog() {
        return root.resolve("catalog.db");
    }

    /** The copy of the catalog from before a migration, which is kept until the new version has shown that it works. */
    public Path catalogBeforeUpgrade() {
        return root.resolve("catalog.before-upgrade.db");
    }

    /** The catalog of a single host that has since joined a fleet. */
    public Path movedCatalog() {
        return root.resolve("catalog.db.moved");
    }

    /** The file that identifies this host and its fleet. */
    public Path fleetIdentity() {
        return root.resolve("fleet.json");
    }

    /** Whether a server has run here, alone or in a fleet. */
    public boolean hasServed() {
        return Files.exists(catalog()) || Files.exists(fleetIdentity());
    }

    public Path ballast() {
        return root.resolve("ballast");
    }

    public Path apiKey() {
        return root.resolve("api-key");
    }

    public Path masterKey() {
        return root.resolve("master-key");
    }

    public Path serverAddress() {
        return root.resolve("server.json");
    }

    public Path parkSettings() {
        return root.resolve("park.properties");
    }

    public Path serverLog() {
        return root.resolve("server.log");
    }

    public Path store() {
        return root.resolve("store");
    }

    /** The volumes that aren't in {@code volumes.dir}. */
    public Path volumes() {
        return store().resolve("volumes");
    }

    /** Builds' uploads and unpacked images. They are outside the store, since a loop file never shrinks. */
    public Path buildFiles() {
        return root.resolve("build-files");
    }

    /**
     * Throws if the folder's disk is nearly full. Code that fills {@link #buildFiles} calls it, so that it stops while
     * the catalog and the store still have space.
     */
    public static void requireFreeSpace(Path folder) throws IOException {
        if (folder.toFile().getUsableSpace() < 512 << 20) {
            throw new IOException("No space left on device");
        }
    }

    /** The benchmark's scratch data folder, which is inside so that it measures the same disk. */
    public DataFolder bench() {
        return new DataFolder(root.resolve("bench"));
    }

    /** The scratch data folder of {@code doctor --full}, which is inside so that it checks the same disk. */
    public DataFolder doctor() {
        return new DataFolder(root.resolve("doctor"));
    }

    /** In a scratch folder, the CA of the HTTPS server on loopback. */
    public Path originAuthority() {
        return root.resolve("origin-ca.pem");
    }

    /** Holds the number of the folder's layout. */
    public Path format() {
        return root.resolve("format");
    }

    /** A marker that exists from before a restore writes anything until all of it is on the disk. */
    public Path restoreMarker() {
        return root.resolve("restore.unfinished");
    }

    /** Where a backup mounts the store for a moment. */
    public Path backupMountPoint() {
        return root.resolve("backup.mount");
    }

    public Path loopFile() {
        return root.resolve("store.img");
    }

    public Path loopFileDraft() {
        return root.resolve("store.img.new");
    }

    /** Held by the server, or by a restore. */
    public Optional<Lock> tryLock() {
        return tryLock(SERVER_LOCK);
    }

    /** Held by a client while it starts a server, so that several at once start one, and by a running doctor. */
    public Optional<Lock> tryLockForStarting() {
        return tryLock(START_LOCK);
    }

    /** Held by a backup, and by whoever clears up after one. */
    public Optional<Lock> tryLockForBackup() {
        return tryLock(BACKUP_LOCK);
    }

    private Optional<Lock> tryLock(String name) {
        try {
            Path file = HostFiles.makePrivateFolder(root).resolve(name);
            var channel = FileChannel.open(file, StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (channel.tryLock() == null) {
                channel.close();
                return Optional.empty();
            }
            return Optional.of(new Lock(channel));
        } catch (IOException e) {
            throw FirepitException.couldNot("lock the data folder " + root, e);
        }
    }

    /** Whether the path, which needn't exist, is this folder or inside it, whatever links lead there. */
    public boolean contains(Path path) throws IOException {
        Path existing = path.toAbsolutePath();
        while (!Files.exists(existing)) {
            existing = Objects.requireNonNull(existing.getParent());
        }
        return existing.toRealPath().startsWith(root.toRealPath());
    }

    /** Returns any entry that shows that the data folder is not empty. Lock files and an empty store don't count. */
    public Optional<Path> anyContent() {
        return HostFiles.list(root).stream()
                .filter(path -> !path.endsWith("lost+found") && LOCKS.stream().noneMatch(path::endsWith))
                .filter(path -> !path.equals(store()) || !HostFiles.list(path).isEmpty())
                .findFirst();
    }

    /** Deletes the catalog, the keys and what the store holds. A loop file must not be mounted. */
    public void deleteData() {
        HostFiles.list(store()).forEach(HostFiles::deleteWithSubvolumes);
        List.of(
                        loopFile(),
                        loopFileDraft(),
                        apiKey(),
                        masterKey(),
                        format(),
                        ballast(),
                        catalogBeforeUpgrade(),
                        movedCatalog(),
                        fleetIdentity())
                .forEach(HostFiles::deleteEntry);
        List.of("", "-wal", "-shm").forEach(suffix -> HostFiles.deleteEntry(Path.of(catalog() + suffix)));
    }

    /**
     * Deletes the files that Firepit made, and then the folder if it is empty. It may also hold other files, as a home
     * folder does.
     */
    public void purge() {
        HostFiles.deleteDeepTree(buildFiles());
        HostFiles.deleteMountPoint(backupMountPoint());
        deleteData();
        List.of(store(), parkSettings(), serverAddress(), serverLog(), restoreMarker(), originAuthority())
                .forEach(HostFiles::deleteEntry);
        LOCKS.forEach(name -> HostFiles.deleteEntry(root.resolve(name)));
        try {
            Files.deleteIfExists(root);
        } catch (IOException e) {
            // It holds other files, or is a mount point.
        }
    }
}
