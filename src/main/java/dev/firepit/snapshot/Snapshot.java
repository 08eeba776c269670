package dev.firepit.snapshot;

import dev.firepit.vmm.Size;
import java.nio.file.Path;

/** A complete, flat image of a VM: it needs no other snapshot. */
public record Snapshot(String id, Path folder, Manifest manifest) {
    static final String MANIFEST = "manifest.json";
    static final String DISK = "disk.img";
    static final String MEMORY = "memory.img";
    static final String STATE = "state.bin";
    static final String CHANGES = "changes.bin";

    public Size size() {
        return manifest.size();
    }

    public boolean hasMemory() {
        return manifest.memory() != null;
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
}
