package dev.firepit.vm.snapshot;

import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A snapshot being written. Until {@link #commit} returns it is invisible, and closing it leaves nothing. */
public final class SnapshotDraft implements AutoCloseable {
    private static final int COPY_STEP = 1 << 20;

    private final String id;
    private final Path folder;
    private final Path destination;
    private boolean diskFrozen;
    private SnapshotManifest.@Nullable Memory memory;

    SnapshotDraft(String id, Path folder, Path destination) throws IOException {
        this.id = id;
        this.folder = Files.createDirectory(folder);
        this.destination = destination;
    }

    public void addDisk(Path disk, boolean frozen) throws IOException {
        diskFrozen = frozen;
        HostFiles.reflink(disk, folder.resolve(Snapshot.DISK));
    }

    /** Like {@link #addDisk}, from outside the store. Holes stay holes. */
    public void copyDisk(Path disk, Runnable checkCancelled) throws IOException {
        Path copy = folder.resolve(Snapshot.DISK);
        HostFiles.setLength(copy, Files.size(disk));
        HostFiles.setMode(copy, 0600);
        try (var from = FileChannel.open(disk);
                var to = FileChannel.open(copy, StandardOpenOption.WRITE)) {
            var buffer = ByteBuffer.allocate(COPY_STEP);
            for (ByteRange range : HostFiles.dataRanges(disk)) {
                for (long at = range.offset(); at < range.end(); at += COPY_STEP) {
                    checkCancelled.run();
                    HostFiles.readFully(from, buffer.clear().limit((int) Math.min(COPY_STEP, range.end() - at)), at);
                    HostFiles.writeFully(to, buffer.flip(), at);
                }
            }
        }
    }

    /** The first step of adding memory, which can run while the VMM saves. */
    public void beginMemory(Path previous, List<ByteRange> workingSet) throws IOException {
        HostFiles.reflink(previous, folder.resolve(Snapshot.MEMORY));
        Files.write(folder.resolve(Snapshot.WORKING_SET), ByteRange.encode(workingSet));
    }

    /**
     * Applies the patch, which holds at least the pages that differ from {@code previous}, and adds the device state.
     *
     * @param durable whether the snapshot will be synced. One that isn't is restored at once, from the page cache
     */
    public void finishMemory(Path previous, MemoryPatch patch, byte[] state, int mode, boolean durable)
            throws IOException {
        Path image = folder.resolve(Snapshot.MEMORY);
        List<ByteRange> changed = durable ? patch.applySharingBlocks(previous, image) : patch.apply(previous, image);
        HostFiles.setMode(image, mode);

        Files.write(folder.resolve(Snapshot.CHANGES), ByteRange.encode(changed));
        HostFiles.setMode(Files.write(folder.resolve(Snapshot.STATE), state), 0444);
        memory = new SnapshotManifest.Memory(
                HostFiles.sha256(state),
                changed.stream().mapToLong(ByteRange::length).sum());
    }

    /** If {@code durable}, returns only once the snapshot would survive a loss of power. */
    public Snapshot commit(List<String> ancestors, VmSize size, Platform platform, boolean durable) throws IOException {
        var manifest = new SnapshotManifest(SnapshotManifest.FORMAT, ancestors, size, platform, diskFrozen, memory);
        Files.write(folder.resolve(Snapshot.MANIFEST), StoredJson.bytes(manifest));
        Files.move(folder, destination, StandardCopyOption.ATOMIC_MOVE);
        if (durable) {
            // Nothing refers to the snapshot until this returns, so a crash here leaves only an unreferenced folder.
            try (var undo = new Undo()) {
                undo.add(destination, HostFiles::deleteTree);
                var paths = new ArrayList<>(HostFiles.list(destination));
                paths.add(destination);
                HostFiles.syncAll(paths);
                undo.dismiss();
            }
        }
        return new Snapshot(id, destination, manifest);
    }

    @Override
    public void close() {
        HostFiles.deleteTree(folder);
    }
}
