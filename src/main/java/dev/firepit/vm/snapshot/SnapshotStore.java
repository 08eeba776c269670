package dev.firepit.vm.snapshot;

import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.store.Store;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The snapshots on this host. Deleting one affects no other snapshot, and no VM that was restored from it. */
public final class SnapshotStore {
    public static final String FOLDER = "snapshots";

    /** Emptied at every start. */
    public static final String DRAFTS = "drafts";

    /** Fetches the snapshots and artifacts that a host in a fleet does not have locally. */
    public interface Source {
        /** Fetches the snapshot unless it is already local, or throws the reason why it can't. */
        void fetch(String id);

        /** Fetches the missing artifacts that the snapshot's memory needs. */
        void fetchArtifacts(Snapshot snapshot);
    }

    /** Writes all of a snapshot's files. */
    public interface Copier {
        void copyInto(Path folder) throws IOException;
    }

    private final Path folder;
    private final Path drafts;
    private volatile Optional<Source> source = Optional.empty();

    public SnapshotStore(Store store) {
        folder = store.folder(FOLDER);
        drafts = store.folder(DRAFTS);
        HostFiles.list(drafts)
                .forEach(draft -> PeriodicJob.runAndLogFailure("deleting " + draft, () -> HostFiles.deleteTree(draft)));
    }

    public void setSource(Source source) {
        this.source = Optional.of(source);
    }

    /** Whether it is on this host. */
    public boolean has(String id) {
        return Files.exists(folder.resolve(id));
    }

    /** Adds a snapshot that was made elsewhere. It appears whole and durable, or not at all. */
    public void receive(String id, Copier copier) throws IOException {
        Path draft = Files.createDirectory(drafts.resolve(Ids.next()));
        try {
            copier.copyInto(draft);
            // Unlike a capture, this syncs before the rename, because the catalog already refers to the snapshot.
            HostFiles.syncAll(HostFiles.list(draft));
            HostFiles.sync(draft);
            Files.move(draft, folder.resolve(id), StandardCopyOption.ATOMIC_MOVE);
        } finally {
            HostFiles.deleteTree(draft);
        }
    }

    public SnapshotDraft draft() throws IOException {
        String id = Ids.next();
        return new SnapshotDraft(id, drafts.resolve(id), folder.resolve(id));
    }

    /** Reads a snapshot's manifest, and checks its files against it. In a fleet, it may first have to be fetched. */
    public Snapshot open(String id) {
        source.ifPresent(from -> from.fetch(id));
        Snapshot snapshot = open(id, true);
        source.ifPresent(from -> from.fetchArtifacts(snapshot));
        return snapshot;
    }

    /** Opens a snapshot for its disk only, so damage to its memory is not an error. */
    public Snapshot openDisk(String id) {
        source.ifPresent(from -> from.fetch(id));
        return open(id, false);
    }

    /** Like {@link #open}, but fetches nothing, and doesn't count as a use. */
    public Snapshot openLocal(String id) {
        return open(id, true);
    }

    private Snapshot open(String id, boolean withMemory) {
        try {
            var tree = StoredJson.MAPPER.readTree(
                    Files.readAllBytes(folder.resolve(id).resolve(Snapshot.MANIFEST)));
            if (tree.path("format").asInt() > SnapshotManifest.FORMAT) {
                throw new FirepitException(
                        SNAPSHOT_INCOMPATIBLE, "snapshot %s was written by a newer Firepit; upgrade".formatted(id));
            }
            if (!tree.hasNonNull("size") || !tree.hasNonNull("platform")) {
                throw new IOException("its manifest is incomplete");
            }
            var snapshot =
                    new Snapshot(id, folder.resolve(id), StoredJson.MAPPER.treeToValue(tree, SnapshotManifest.class));
            check(snapshot, withMemory);
            return snapshot;
        } catch (NoSuchFileException e) {
            throw damaged(id, e.getFile() + " is missing", e);
        } catch (IOException e) {
            throw damaged(id, String.valueOf(e.getMessage()).lines().findFirst().orElse(""), e);
        }
    }

    /** The images aren't read: btrfs checks each of their blocks as it is used. */
    private static void check(Snapshot snapshot, boolean withMemory) throws IOException {
        if (Files.size(snapshot.disk()) != snapshot.size().diskBytes()) {
            throw new IOException("its disk image has the wrong length");
        }
        var memory = snapshot.manifest().memory();
        if (memory == null || !withMemory) {
            return;
        }
        if (Files.size(snapshot.memory()) != snapshot.size().memoryBytes()) {
            throw new IOException("its memory image has the wrong length");
        }
        if (!HostFiles.sha256(snapshot.state()).equals(memory.stateSha256())) {
            throw new IOException("its device state doesn't match its checksum");
        }
    }

    private static FirepitException damaged(String id, String reason, IOException cause) {
        return new FirepitException(
                SNAPSHOT_DAMAGED,
                "snapshot %s is damaged: %s; use another, or restore the data folder from a backup"
                        .formatted(id, reason),
                cause);
    }

    /**
     * Reads all of a snapshot, so that btrfs verifies its checksums. It is used to find out why a snapshot didn't
     * start.
     */
    public void verify(Snapshot snapshot) {
        try {
            for (Path file : HostFiles.list(snapshot.folder())) {
                try (var channel = FileChannel.open(file)) {
                    var buffer = ByteBuffer.allocate(1 << 20);
                    for (ByteRange range : HostFiles.dataRanges(file)) {
                        for (long at = range.offset(); at < range.end(); at += buffer.capacity()) {
                            int length = (int) Math.min(buffer.capacity(), range.end() - at);
                            HostFiles.readFully(channel, buffer.clear().limit(length), at);
                        }
                    }
                }
            }
        } catch (IOException e) {
            throw damaged(snapshot.id(), "it can't be read (" + e.getMessage() + ")", e);
        }
    }

    /** For each of the snapshots that is on this host, the bytes that it alone holds. */
    public Map<String, Long> exclusiveBytes(List<String> ids) {
        List<Path> present = ids.stream()
                .distinct()
                .map(folder::resolve)
                .filter(Files::exists)
                .toList();
        List<Long> sizes = present.isEmpty() ? List.of() : Store.exclusiveBytes(present);
        var bytes = new HashMap<String, Long>();

        for (int i = 0; i < present.size(); i++) {
            bytes.put(String.valueOf(present.get(i).getFileName()), sizes.get(i));
        }
        return bytes;
    }

    /** Its large files, which may not exist. */
    public List<Path> imagesOf(String id) {
        return List.of(
                folder.resolve(id).resolve(Snapshot.DISK), folder.resolve(id).resolve(Snapshot.MEMORY));
    }

    public List<String> ids() {
        return HostFiles.list(folder).stream()
                .map(path -> String.valueOf(path.getFileName()))
                .toList();
    }

    public void delete(String id) {
        HostFiles.deleteTree(folder.resolve(id));
    }

    /** Moves the snapshot out of sight with one quick rename, and returns the slow step that frees its space. */
    Runnable moveToTrash(String id) {
        Path withdrawn = drafts.resolve(Ids.next());
        try {
            Files.move(folder.resolve(id), withdrawn, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            // It is absent, or the store is too full for a rename.
            delete(id);
        }
        return () -> HostFiles.deleteTree(withdrawn);
    }
}
