package dev.firepit.fleet.storage;

import dev.firepit.vm.snapshot.Snapshot;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** A snapshot that is both here and in the bucket, so that another need only be told apart from it. */
record BaseSnapshot(Snapshot snapshot, StoredManifest contents) {
    /** One of its files, in both places. */
    record File(Path path, StoredFile stored) {}

    /** Its disk or memory, if it is cut the same way. The other files are too small to matter. */
    Optional<File> image(String name, int chunkBytes) {
        return Optional.ofNullable(contents.files().get(name))
                .filter(stored ->
                        List.of(Snapshot.DISK, Snapshot.MEMORY).contains(name) && stored.chunkBytes() == chunkBytes)
                .map(stored -> new File(snapshot.folder().resolve(name), stored));
    }
}
