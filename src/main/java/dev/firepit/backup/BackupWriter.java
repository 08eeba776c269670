package dev.firepit.backup;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.STORE_FULL;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.backup.chunk.ChunkedFile;
import dev.firepit.backup.chunk.Packer;
import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.maintenance.CatalogReader;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.volume.VolumeFolders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Adds a backup of a data folder, whose server may be running, to a folder of backups. */
public final class BackupWriter {
    /** A server holds the lock briefly while it cleans up after a backup that was killed. */
    private static final Duration LOCK_TIMEOUT = Duration.ofSeconds(5);

    /** {@code readBytes} counts data that files share only once. {@code addedBytes} is measured after compression. */
    public record Result(BackupSummary summary, long readBytes, long addedBytes) {}

    private final DataFolder data;
    private final Settings settings;
    private final BackupKeys keys;
    private final Consumer<String> notes;

    /** {@code notes} receives a warning for each thing that the backup lacks. */
    public BackupWriter(Settings settings, Consumer<String> notes) {
        this.data = DataFolder.of(settings);
        this.settings = settings;
        this.keys = new BackupKeys(settings);
        this.notes = notes;
    }

    public Result into(Path folder) {
        FolderFormat.requireUsable(data);
        if (!Files.exists(data.catalog())) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "%s holds no catalog, so there is nothing to back up; set FIREPIT_DATA_DIR if the data is elsewhere"
                            .formatted(data.root()));
        }
        try {
            if (data.contains(folder)) {
                throw new FirepitException(
                        INVALID_REQUEST, "%s is inside the data folder; name a folder outside it".formatted(folder));
            }
            try (var backups = BackupFolder.openToAdd(folder, notes);
                    var cleanUp = new Undo();
                    var _ = lock();
                    var store = StoreMount.open(data);
                    var staging = new StagingFolder(data, store.path())) {
                cleanUp.add(backups.drafts(), HostFiles::deleteTree);
                return write(staging, backups);
            }
        } catch (IOException e) {
            if (FirepitException.isDiskFull(e)) {
                throw new FirepitException(
                        STORE_FULL,
                        "the disk of %s, or that of the data folder, is full, and earlier backups are unharmed; make room, as with `%s`"
                                .formatted(folder, Hint.command("backup rm")),
                        e);
            }
            throw FirepitException.couldNot("back up to " + folder, e);
        }
    }

    private DataFolder.Lock lock() {
        for (long start = System.nanoTime(); System.nanoTime() - start < LOCK_TIMEOUT.toNanos(); ) {
            Optional<DataFolder.Lock> lock = data.tryLockForBackup();
            if (lock.isPresent()) {
                return lock.get();
            }
            LockSupport.parkNanos(Duration.ofMillis(100).toNanos());
        }
        throw new FirepitException(
                WRONG_STATE, "another backup of %s is running; wait for it to end".formatted(data.root()));
    }

    private Result write(StagingFolder staging, BackupFolder backups) throws IOException {
        Path catalog = backups.drafts().resolve("catalog.db");
        Path draft = backups.drafts().resolve("manifest");
        StagingFolder.Contents contents = staging.fill(catalog, notes);
        var header = new BackupManifest.Header(
                BackupManifest.FORMAT,
                System.currentTimeMillis(),
                new FolderFormat(FolderFormat.layoutOf(data), contents.migrations()),
                keys.masterKeyDigest().orElse(null),
                contents.snapshots().size(),
                contents.machines().size());
        for (boolean skipShared = true; ; skipShared = false) {
            try (var packer = new Packer(backups.chunks(), data.root())) {
                try (var manifest = new BackupManifest.Writer(draft, header)) {
                    addTopFiles(catalog, packer, manifest);
                    for (Path part : staging.parts(contents)) {
                        addFolder(staging, part, packer, skipShared, manifest);
                    }
                    addVolumes(staging, contents, packer, skipShared, manifest);
                }
                if (packer.nothingMoved()) {
                    keys.warnOfKeysNotBackedUp(notes);
                    return new Result(
                            BackupSummary.of(backups.commit(draft).number(), header),
                            packer.readBytes(),
                            backups.chunks().addedBytes());
                }
            }
            notes.accept("btrfs moved data during the backup, so every file is read again, whole");
        }
    }

    private void addTopFiles(Path catalog, Packer packer, BackupManifest.Writer manifest) throws IOException {
        manifest.add(BackupManifest.Entry.ofFile(name(data.catalog()), 0600, packer.pack(catalog)));
        for (Path file : List.of(data.format(), data.apiKey(), data.masterKey())) {
            if (Files.exists(file)) {
                manifest.add(BackupManifest.Entry.ofFile(name(file), 0600, packer.pack(file.toRealPath())));
            }
        }
    }

    private void addFolder(
            StagingFolder staging, Path part, Packer packer, boolean skipShared, BackupManifest.Writer manifest)
            throws IOException {
        for (Path file : HostFiles.list(staging.folder().resolve(part))) {
            Path original = data.store().resolve(staging.folder().relativize(file));
            try {
                ChunkedFile content = skipShared ? packer.packShared(file) : packer.pack(file);
                manifest.add(BackupManifest.Entry.ofFile(
                        name(original), (int) Files.getAttribute(file, "unix:mode") & 0777, content));
            } catch (IOException e) {
                throw new IOException("%s, while copying %s".formatted(e.getMessage(), original), e);
            }
        }
    }

    private void addVolumes(
            StagingFolder staging,
            StagingFolder.Contents contents,
            Packer packer,
            boolean skipShared,
            BackupManifest.Writer manifest)
            throws IOException {
        var folders = new VolumeFolders(settings, staging.volumes(), Catalog.SINGLE_HOST_ID);
        Path reflinks = skipShared ? staging.folder().resolve("volume-files") : null;
        for (String id : contents.storeVolumes()) {
            Path files = folders.folder(id, false).resolve(VolumeFolders.FILES);
            if (Files.exists(files)) {
                new VolumeBackup(id, false, packer, reflinks, manifest, notes).add(files);
            }
        }
        for (String id : contents.sharedVolumes()) {
            Path files = folders.folder(id, true).resolve(VolumeFolders.FILES);
            if (!Files.exists(files) && wasDeleted(id)) {
                // The backup's catalog has the volume, so it comes back empty.
                files = Files.createDirectories(staging.folder().resolve("empty"));
            }
            new VolumeBackup(id, true, packer, null, manifest, notes).add(files);
        }
    }

    private boolean wasDeleted(String sharedVolume) {
        try (var now = CatalogReader.of(data)) {
            return !now.volumes(true).contains(sharedVolume);
        }
    }

    private String name(Path file) {
        return data.root().relativize(file).toString();
    }
}
