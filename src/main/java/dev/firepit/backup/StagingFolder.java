package dev.firepit.backup;

import static dev.firepit.base.error.ErrorCode.NOT_READY;

import dev.firepit.base.catalog.maintenance.CatalogReader;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.volume.TreeCopier;
import dev.firepit.volume.VolumeFolders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * A folder in the store, laid out like the store, with hard links to every file that the catalog referred to at one
 * instant. The links keep the data alive, so the server can go on deleting files during the backup.
 */
public final class StagingFolder implements AutoCloseable {
    private static final String FOLDER = "backup";
    private static final String VOLUMES = "volumes";
    private static final int MAX_TRIES = 40;

    /**
     * A folder that lacks files on this many tries, yet is still in the catalog, is damaged rather than being deleted.
     */
    private static final int TRIES_BEFORE_DAMAGED = 5;

    private static final Duration RETRY_DELAY = Duration.ofMillis(200);

    /** The schema's migrations, and the ids of the snapshots, machines and volumes, in one copy of the catalog. */
    record Contents(
            List<String> migrations,
            Set<String> snapshots,
            Set<String> machines,
            List<String> storeVolumes,
            List<String> sharedVolumes) {}

    private final DataFolder data;
    private final Path store;
    private final Path folder;
    private final Set<Path> fullyLinked = new HashSet<>();
    private final Map<Path, Integer> misses = new HashMap<>();

    /** The caller must hold the backup lock. */
    StagingFolder(DataFolder data, Path store) throws IOException {
        this.data = data;
        this.store = store;
        this.folder = store.resolve(FOLDER);
        HostFiles.deleteWithSubvolumes(folder);
        HostFiles.makePrivateFolder(folder);
    }

    /** Called by the server to remove the links and the mount point that a killed backup left behind. */
    public static void reclaim(DataFolder data) {
        Path folder = data.store().resolve(FOLDER);
        if (Files.exists(folder) || Files.exists(data.backupMountPoint())) {
            data.tryLockForBackup().ifPresent(lock -> {
                try (lock) {
                    HostFiles.deleteMountPoint(data.backupMountPoint());
                    HostFiles.deleteWithSubvolumes(folder);
                }
            });
        }
    }

    /**
     * Copies the catalog and links every file that the copy refers to, trying again if some are deleted meanwhile.
     * Links are kept between tries, so each later try is quick.
     */
    Contents fill(Path catalogCopy, Consumer<String> notes) throws IOException {
        for (int tries = 0; tries < MAX_TRIES; tries++) {
            try (var catalog = CatalogReader.of(data)) {
                var contents = new Contents(
                        catalog.migrations(),
                        catalog.snapshots(),
                        catalog.machines(),
                        catalog.volumes(false),
                        catalog.volumes(true));
                List<Path> incomplete = linkAll(contents);
                incomplete.forEach(part -> misses.merge(part, 1, Integer::sum));
                if (incomplete.stream().allMatch(part -> misses.getOrDefault(part, 0) >= TRIES_BEFORE_DAMAGED)) {
                    incomplete.forEach(part -> notes.accept("%s lacks files, and the backup holds what there is"
                            .formatted(data.store().resolve(part))));
                    reflinkDisks(contents);
                    catalog.copyTo(catalogCopy);
                    return contents;
                }
            }
            LockSupport.parkNanos(RETRY_DELAY.toNanos());
        }
        throw new FirepitException(
                NOT_READY,
                "sandboxes and snapshots keep being deleted before the backup can hold them; try again when the server is less busy");
    }

    /** Links the files, shortest-lived first, and returns the folders that couldn't be linked completely. */
    private List<Path> linkAll(Contents contents) throws IOException {
        // An artifact is deleted only after the snapshots and machines that need it. So if one is already gone, its
        // user is found missing below.
        link(
                Path.of(ArtifactStore.FOLDER),
                names(Path.of(ArtifactStore.FOLDER)).stream()
                        .filter(name -> name.matches("[0-9a-f]+"))
                        .toList());
        for (Path machine : notFullyLinked(MachineService.FOLDER, contents.machines())) {
            if (link(machine, MachineService.PERSISTENT_FILES)) {
                fullyLinked.add(machine);
            }
        }
        var linked = new ArrayList<Path>();
        for (Path snapshot : notFullyLinked(SnapshotStore.FOLDER, contents.snapshots())) {
            List<String> names = names(snapshot);
            if (link(snapshot, names) && !names.isEmpty()) {
                linked.add(snapshot);
            }
        }
        // A snapshot is deleted file by file, but only after the catalog stops referring to it. So if the catalog still
        // refers to it now, the listing above was complete.
        try (var now = CatalogReader.of(data)) {
            Set<String> named = now.snapshots();
            linked.stream()
                    .filter(snapshot -> named.contains(String.valueOf(snapshot.getFileName())))
                    .forEach(fullyLinked::add);
        }
        var incomplete = new ArrayList<>(notFullyLinked(MachineService.FOLDER, contents.machines()));
        incomplete.addAll(notFullyLinked(SnapshotStore.FOLDER, contents.snapshots()));
        for (Path volume : notFullyLinked(VOLUMES, Set.copyOf(contents.storeVolumes()))) {
            (snapshotVolume(volume) ? fullyLinked : incomplete).add(volume);
        }
        return incomplete;
    }

    /** Takes a btrfs snapshot, which is a copy at one instant. Returns false if the volume is gone. */
    private boolean snapshotVolume(Path part) throws IOException {
        try (var source = ConfinedFile.openRoot(store.resolve(part).resolve(VolumeFolders.FILES));
                var target = ConfinedFile.openRoot(Files.createDirectories(folder.resolve(part)))) {
            if (!VolumeFolders.snapshotFiles(target, source)) {
                // A store that was copied file by file has plain folders in place of subvolumes.
                var _ = TreeCopier.copy(source, target, _ -> {});
            }
            return true;
        } catch (ErrnoException e) {
            if (!e.isMissing()) {
                throw e;
            }
            HostFiles.deleteWithSubvolumes(folder.resolve(part));
            return false;
        }
    }

    /** The folder with a snapshot of each volume of the store. */
    Path volumes() {
        return folder.resolve(VOLUMES);
    }

    private List<Path> notFullyLinked(String kind, Set<String> ids) {
        return youngestFirst(kind, ids).stream()
                .filter(part -> !fullyLinked.contains(part))
                .toList();
    }

    private static List<Path> youngestFirst(String kind, Set<String> ids) {
        return ids.stream()
                .sorted(Comparator.reverseOrder())
                .map(id -> Path.of(kind, id))
                .toList();
    }

    private List<String> names(Path part) {
        return HostFiles.list(store.resolve(part)).stream()
                .filter(file -> !Files.isDirectory(file))
                .map(file -> String.valueOf(file.getFileName()))
                .toList();
    }

    /** Links the named files, and returns whether all of them existed. */
    private boolean link(Path part, List<String> names) throws IOException {
        Path links = Files.createDirectories(folder.resolve(part));
        boolean all = true;
        for (String name : names) {
            try {
                if (!Files.exists(links.resolve(name))) {
                    Files.createLink(links.resolve(name), store.resolve(part).resolve(name));
                }
            } catch (NoSuchFileException e) {
                all = false;
            }
        }
        return all;
    }

    /**
     * Replaces each machine's hard links with reflinks. A hard link sees the guest's later writes, while a reflink is a
     * copy at one instant. Reflinking is slow, so it is done only after everything has been linked.
     */
    private void reflinkDisks(Contents contents) throws IOException {
        Path frozen = folder.resolve("frozen");
        for (Path machine : youngestFirst(MachineService.FOLDER, contents.machines())) {
            for (Path file : HostFiles.list(folder.resolve(machine))) {
                HostFiles.reflink(file, frozen);
                Files.move(frozen, file, StandardCopyOption.ATOMIC_MOVE);
            }
        }
    }

    /** The folders to back up, relative to {@link #folder} and to the store alike, oldest first. */
    List<Path> parts(Contents contents) {
        var parts = new ArrayList<>(List.of(Path.of(ArtifactStore.FOLDER)));
        parts.addAll(youngestFirst(SnapshotStore.FOLDER, contents.snapshots()).reversed());
        parts.addAll(youngestFirst(MachineService.FOLDER, contents.machines()).reversed());
        return parts;
    }

    Path folder() {
        return folder;
    }

    @Override
    public void close() {
        HostFiles.deleteWithSubvolumes(folder);
    }
}
