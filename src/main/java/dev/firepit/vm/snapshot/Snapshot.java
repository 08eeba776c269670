package dev.firepit.vm.snapshot;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A complete, flat image of a VM: it needs no other snapshot. */
public record Snapshot(String id, Path folder, SnapshotManifest manifest) {
    static final String MANIFEST = "manifest.json";
    public static final String DISK = "disk.img";
    public static final String MEMORY = "memory.img";
    static final String STATE = "state.bin";
    static final String CHANGES = "changes.bin";
    static final String WORKING_SET = "working-set.bin";

    private static final int MAX_ANCESTORS = 8;

    /** The ancestors of a snapshot that is captured from this one. */
    public List<String> lineage() {
        var lineage = new ArrayList<>(manifest.ancestors());
        lineage.addFirst(id);
        if (lineage.size() > MAX_ANCESTORS) {
            // The oldest ancestor is kept, because it is a template's snapshot, which many hosts have.
            lineage.remove(lineage.size() - 2);
        }
        return lineage;
    }

    public VmSize size() {
        return manifest.size();
    }

    public boolean hasMemory() {
        return manifest.memory() != null;
    }

    /**
     * Returns the digests of the artifacts that its memory needs. A disk-only snapshot needs none, because it boots on
     * the host's current ones.
     */
    public List<String> artifacts() {
        return hasMemory() ? manifest.platform().artifacts() : List.of();
    }

    /** The VMM and CPU that its memory needs, if it has any. */
    public @Nullable String compatibility() {
        return hasMemory() ? manifest.platform().compatibility() : null;
    }

    /** The features of the CPU that its memory needs, if it has any memory and they were recorded. */
    public @Nullable String cpuFeatures() {
        return hasMemory() ? manifest.platform().cpuFeatures() : null;
    }

    public Path disk() {
        return folder.resolve(DISK);
    }

    public Path memory() {
        return folder.resolve(MEMORY);
    }

    public Path state() {
        return folder.resolve(STATE);
    }

    /**
     * Starts to read the pages that the guest was using. A new image's inode has few of them cached, and a VMM that
     * faults them in one by one takes half as long again to restore.
     */
    public void warmInBackground() {
        Thread.ofPlatform().daemon().start(() -> {
            try {
                byte[] ranges = Files.readAllBytes(folder.resolve(WORKING_SET));
                HostFiles.readAhead(memory(), ByteRange.decode(ranges, size().memoryBytes()));
            } catch (IOException e) {
                // Only a hint: the restore reports whatever is really wrong.
            }
        });
    }
}
