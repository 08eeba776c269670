package dev.firepit.snapshot;

import dev.firepit.error.Undo;
import dev.firepit.host.ByteRange;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Json;
import dev.firepit.vmm.Size;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A snapshot being written. Until {@link #commit} returns it is invisible, and closing it leaves nothing. */
public final class Draft implements AutoCloseable {
    private final String id;
    private final Path folder;
    private final Path destination;
    private boolean diskFrozen;
    private Manifest.@Nullable Memory memory;

    Draft(String id, Path folder, Path destination) throws IOException {
        this.id = id;
        this.folder = Files.createDirectory(folder);
        this.destination = destination;
    }

    public void addDisk(Path disk, boolean frozen) throws IOException {
        diskFrozen = frozen;
        HostFiles.reflink(disk, folder.resolve(Snapshot.DISK));
    }

    /**
     * Adds the previous memory image with the patch applied, and the device state.
     *
     * @param patch a sparse file that holds at least the pages that differ from {@code previous}
     */
    public void addMemory(Path previous, Path patch, byte[] state, int mode) throws IOException {
        Path image = folder.resolve(Snapshot.MEMORY);
        HostFiles.reflink(previous, image);
        List<ByteRange> changed = MemoryPatch.apply(patch, previous, image);
        HostFiles.setMode(image, mode);

        var ranges = ByteBuffer.allocate(changed.size() * 2 * Long.BYTES);
        changed.forEach(range -> ranges.putLong(range.offset()).putLong(range.length()));
        Files.write(folder.resolve(Snapshot.CHANGES), ranges.array());
        HostFiles.setMode(Files.write(folder.resolve(Snapshot.STATE), state), 0444);
        memory = new Manifest.Memory(
                HostFiles.sha256(state),
                changed.stream().mapToLong(ByteRange::length).sum());
    }

    /** If {@code durable}, returns only once the snapshot would survive a loss of power. */
    public Snapshot commit(@Nullable String parent, Size size, Platform platform, boolean durable) throws IOException {
        var manifest = new Manifest(Manifest.FORMAT, parent, size, platform, diskFrozen, memory);
        Files.write(folder.resolve(Snapshot.MANIFEST), Json.bytes(manifest));
        Files.move(folder, destination, StandardCopyOption.ATOMIC_MOVE);
        if (durable) {
            // Nothing names the snapshot until this returns, so a crash here leaves only garbage.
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
