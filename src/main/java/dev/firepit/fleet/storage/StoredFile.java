package dev.firepit.fleet.storage;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.stream.Gatherers;

/**
 * A file in the bucket. Its chunks are grouped into spans, and each span's list of chunks is itself stored as a chunk,
 * so a small change to a large file uploads little.
 *
 * @param spans the encoded references to those lists, in base64
 */
@RegisterForReflection
record StoredFile(long length, int mode, int chunkBytes, String spans) {
    static final int SPAN_CHUNKS = 256;

    /** The chunk size of disks and artifacts. Disks are larger than memory, and change in longer runs. */
    static final int LARGE_CHUNK_BYTES = 256 << 10;

    /** How many spans are processed together. This bounds the memory used, however long the file is. */
    private static final int ROUND_SPANS = 32;

    private static final int BATCH_BYTES = 8 << 20;

    /** The list of each span that isn't all zeros, by span number. */
    NavigableMap<Integer, ChunkRef> lists() {
        return ChunkRef.decode(Base64.getDecoder().decode(spans));
    }

    StoredFile withLists(NavigableMap<Integer, ChunkRef> lists) {
        return new StoredFile(length, mode, chunkBytes, Base64.getEncoder().encodeToString(ChunkRef.encode(lists)));
    }

    long offsetOf(int chunk) {
        return (long) chunk * chunkBytes;
    }

    /** The chunk's length, which is 0 for a chunk past the end of the file. */
    int lengthOf(int chunk) {
        return Math.clamp(length - offsetOf(chunk), 0, chunkBytes);
    }

    static List<List<Integer>> rounds(Collection<Integer> spans) {
        return spans.stream().gather(Gatherers.windowFixed(ROUND_SPANS)).toList();
    }

    List<List<Integer>> batches(Collection<Integer> chunks) {
        return chunks.stream()
                .gather(Gatherers.windowFixed(BATCH_BYTES / chunkBytes))
                .toList();
    }
}
