package dev.firepit.backup;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.STORE_FULL;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.backup.chunk.ChunkFolder;
import dev.firepit.backup.chunk.Unpacker;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.vm.chunk.CorruptDataException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Fills an empty data folder from a backup. A marker file keeps servers out until the restore is complete and synced.
 */
public final class BackupRestorer {
    /** btrfs counts only written-out data as used, so the store is synced and grown after every this many bytes. */
    private static final long RESERVE_STEP_BYTES = 64 << 20;

    private final Settings settings;
    private final DataFolder data;
    private final Consumer<String> notes;
    private long reservedBytes;

    /** {@code notes} receives a warning for each key that the restored server will lack. */
    public BackupRestorer(Settings settings, Consumer<String> notes) {
        this.settings = settings;
        this.data = DataFolder.of(settings);
        this.notes = notes;
    }

    /** Restores the backup with this number, or the newest if no number is given. */
    public BackupSummary from(Path folder, Optional<Integer> number) {
        requireEmpty();
        try (var backups = BackupFolder.openToRead(folder)) {
            BackupManifest manifest = number.map(backups::require).orElseGet(backups::newest);
            try {
                return BackupSummary.of(manifest.number(), restore(manifest, backups.chunks()));
            } catch (CorruptDataException e) {
                throw new FirepitException(
                        SNAPSHOT_DAMAGED,
                        "backup %d is damaged: %s; use another copy of the folder, or another backup with --backup"
                                .formatted(manifest.number(), e.getMessage()),
                        e);
            }
        } catch (IOException e) {
            throw FirepitException.isDiskFull(e) ? noRoom(e) : FirepitException.couldNot("restore from " + folder, e);
        } catch (FirepitException e) {
            throw e.code() == STORE_FULL ? noRoom(e) : e;
        }
    }

    private BackupManifest.Header restore(BackupManifest manifest, ChunkFolder chunks) throws IOException {
        BackupManifest.Header header = manifest.header();
        header.folder().requireSupported("backup " + manifest.number());
        // Read the manifest to its end, so that damage is found before anything is written.
        manifest.forEach(_ -> {});
        try (var _ = data.tryLock().orElseThrow(this::inUse);
                var undo = new Undo()) {
            requireEmpty();
            Files.write(data.restoreMarker(), new byte[0]);
            HostFiles.sync(data.root());
            clear();
            undo.add(this::clear);
            unpack(manifest, chunks);
            undo.dismiss();
            Files.delete(data.restoreMarker());
            HostFiles.sync(data.root());
        }
        new BackupKeys(settings).warnOfKeysNotRestored(header.masterKey(), notes);
        return header;
    }

    private void requireEmpty() {
        if (Files.exists(data.restoreMarker())) {
            return;
        }
        FolderFormat.requireUsable(data);
        data.anyContent().ifPresent(found -> {
            throw new FirepitException(
                    INVALID_REQUEST,
                    ("%s isn't empty (it holds %s), and is left as it is;" + " stop its server and move its files away,"
                                    + " or set FIREPIT_DATA_DIR to another folder")
                            .formatted(data.root(), found.getFileName()));
        });
    }

    /** Removes what an unfinished restore has written, except for its marker file. */
    private void clear() {
        Store.unmount(data);
        data.deleteData();
    }

    private void unpack(BackupManifest manifest, ChunkFolder chunks) throws IOException {
        Store store = Store.open(settings);
        try (var unpacker = new Unpacker(chunks, data.root(), bytes -> makeRoom(store, bytes));
                var volumes = new VolumeRestorer(settings, unpacker, bytes -> makeRoom(store, bytes), notes)) {
            manifest.forEach(entry -> {
                if (entry.volume() != null) {
                    volumes.restore(entry, entry.volume());
                    return;
                }
                Path file = data.root();
                for (Path name : Path.of(entry.path())) {
                    file = HostFiles.makePrivateFolder(file).resolve(name);
                }
                unpacker.unpack(entry.content(), file);
                HostFiles.setMode(file, entry.mode());
            });
        }
        HostFiles.syncFilesystem(data.store());
        // Leave the store unmounted, as a stopped server does, so that systemd or the next server mounts it.
        Store.unmount(data);
        HostFiles.syncFilesystem(data.root());
    }

    private void makeRoom(Store store, long bytes) {
        if (bytes > reservedBytes) {
            HostFiles.syncFilesystem(data.store());
            reservedBytes = bytes + RESERVE_STEP_BYTES;
            store.ensureFree(reservedBytes);
        }
        reservedBytes -= bytes;
    }

    private FirepitException noRoom(Exception cause) {
        String limit = settings.store().maxMib() == 0 ? "" : " or raise FIREPIT_STORE_MAX_MIB";
        return new FirepitException(
                STORE_FULL,
                "%s has no room for the backup; free space on its disk%s, and restore again"
                        .formatted(data.root(), limit),
                cause);
    }

    private FirepitException inUse() {
        return new FirepitException(
                WRONG_STATE, "a server or another restore is using %s; stop it, or wait for it".formatted(data.root()));
    }
}
