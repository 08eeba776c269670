package dev.firepit.volume;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static dev.firepit.base.error.ErrorCode.HOST_UNREACHABLE;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.TreeRemover;
import dev.firepit.base.settings.Settings;
import jakarta.inject.Inject;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;

/**
 * Where volumes' files are. Each volume has a folder that only root can enter, so no user of the host can reach a
 * setuid program in it. Its files are one level down, in a btrfs subvolume where the filesystem has those.
 */
@Singleton
public final class VolumeFolders {
    public static final String FILES = "files";

    /** The most names that a file may have. It is ext4's limit, so that a volume can be restored there too. */
    public static final int MAX_LINKS = 65_000;

    /** A filesystem without subvolumes, or a source that isn't one, gives one of these. */
    private static final Set<Integer> UNSUPPORTED = Set.of(
            ErrnoException.ENOTTY,
            ErrnoException.EINVAL,
            ErrnoException.EOPNOTSUPP,
            ErrnoException.ENOSYS,
            ErrnoException.EXDEV);

    private final Path inStore;
    private final Optional<Path> sharedDir;
    private final String host;

    @Inject
    VolumeFolders(Settings settings, Catalog catalog) {
        this(settings, DataFolder.of(settings).volumes(), catalog.host());
    }

    public VolumeFolders(Settings settings, Path inStore, String host) {
        this.inStore = inStore;
        this.sharedDir = settings.volumes().dir();
        this.host = host;
    }

    /** Whether new volumes go into {@code volumes.dir}. */
    public boolean isShared() {
        return sharedDir.isPresent();
    }

    /** Whether this host should have the volume's files. */
    public boolean reaches(Volume volume) {
        return volume.isShared() ? isShared() : host.equals(volume.host());
    }

    /** Opens the top folder of the volume's files. */
    public ConfinedFile open(Volume volume) {
        Path files = filesOf(volume);
        try {
            return ConfinedFile.openRoot(files);
        } catch (ErrnoException e) {
            throw new FirepitException(
                    HOST_FAULT,
                    "couldn't open the volume '%s' in %s: %s; unless it was just deleted, check that its filesystem is mounted"
                            .formatted(volume.name(), files, e.getMessage()),
                    e);
        }
    }

    /** The path of the top folder of the volume's files. Never resolve a guest's name against it. */
    public Path filesOf(Volume volume) {
        if (!volume.isShared() && !reaches(volume)) {
            throw new FirepitException(
                    HOST_UNREACHABLE,
                    "the volume '%s' is in the store of another host, %s".formatted(volume.name(), volume.host()));
        }
        return folder(volume.id(), volume.isShared()).resolve(FILES);
    }

    public Path folder(String id, boolean shared) {
        return parent(shared).resolve(id);
    }

    Path parent(boolean shared) {
        return !shared
                ? inStore
                : sharedDir.orElseThrow(
                        () -> new FirepitException(
                                BAD_SETTING,
                                "the volume is in a shared folder, but this host has no FIREPIT_VOLUMES_DIR (firepit.volumes.dir); set it to that folder"));
    }

    /** Makes the folder of a new volume, with no files yet, and opens it. */
    public ConfinedFile begin(String id, boolean shared) throws IOException {
        if (shared && !Files.isDirectory(parent(true))) {
            throw new FirepitException(
                    BAD_SETTING,
                    "FIREPIT_VOLUMES_DIR (firepit.volumes.dir) is '%s', which is no folder; mount its filesystem"
                            .formatted(parent(true)));
        }
        if (!shared) {
            HostFiles.makePrivateFolder(inStore);
        }
        return ConfinedFile.openRoot(HostFiles.makePrivateFolder(folder(id, shared)));
    }

    /** Makes an empty top folder, in which every user of a guest can write, and opens it. */
    public static ConfinedFile makeFiles(ConfinedFile folder) throws IOException {
        FileName name = FileName.of(FILES);
        try {
            folder.makeSubvolume(name);
        } catch (ErrnoException e) {
            requireUnsupported(e);
            folder.makeFolder(name);
        }
        try (var files = folder.lookUp(name)) {
            files.setMode(0777);
            return files.open(false);
        }
    }

    public static void requireRoomForLink(FileStatus file) throws ErrnoException {
        if (file.links() >= MAX_LINKS) {
            throw new ErrnoException(ErrnoException.EMLINK);
        }
    }

    /** Makes the top folder a btrfs snapshot of another, and returns false if the filesystem can't. */
    public static boolean snapshotFiles(ConfinedFile folder, ConfinedFile source) throws IOException {
        try {
            folder.makeSnapshot(FileName.of(FILES), source);
            return true;
        } catch (ErrnoException e) {
            requireUnsupported(e);
            return false;
        }
    }

    static void requireUnsupported(ErrnoException failure) throws ErrnoException {
        if (!UNSUPPORTED.contains(failure.errno())) {
            throw failure;
        }
    }

    /** Waits until a new volume's folders are on the disk. */
    void sync(String id, boolean shared) throws IOException {
        Path folder = folder(id, shared);
        if (shared) {
            for (Path each : new Path[] {folder.resolve(FILES), folder, parent(true)}) {
                HostFiles.sync(each);
            }
        } else {
            HostFiles.commitTransaction(folder);
        }
    }

    /** Whether {@code volumes.dir} is missing or empty, as it is while its filesystem isn't mounted. */
    boolean looksUnmounted() throws IOException {
        try (var entries = Files.list(parent(true))) {
            return entries.findAny().isEmpty();
        } catch (NoSuchFileException e) {
            return true;
        }
    }

    void delete(String id, boolean shared) throws IOException {
        TreeRemover.removeWithSubvolumes(folder(id, shared));
    }
}
