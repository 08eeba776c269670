package dev.firepit.fleet.storage;

import dev.firepit.vm.snapshot.Snapshot;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A snapshot that is both on this host and in the bucket. Another snapshot can be transferred as a delta from it. */
record BaseSnapshot(Snapshot snapshot, StoredManifest contents) {
    /** One of the base's files, as a local path and as it is stored in the bucket. */
    record File(Path path, StoredFile stored) {}

    /**
     * The base's disk or memory file, if it has the same chunk size. The other files are too small to be worth a delta.
     */
    Optional<File> image(String name, int chunkBytes) {
        return Optional.ofNullable(contents.files().get(name))
                .filter(stored ->
                        List.of(Snapshot.DISK, Snapshot.MEMORY).contains(name) && stored.chunkBytes() == chunkBytes)
                .map(stored -> new File(snapshot.folder().resolve(name), stored));
    }
}
