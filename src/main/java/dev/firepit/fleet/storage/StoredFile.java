package dev.firepit.fleet.storage;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.Base64;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.stream.Gatherers;

/**
 * A file in the bucket. It is cut into spans, and a span's list of chunks is itself a chunk, so that a small change to a
 * large file sends little.
 *
 * @param spans in base64, the list of those lists
 */
@RegisterForReflection
record StoredFile(long length, int mode, int chunkBytes, String spans) {
    static final int SPAN_CHUNKS = 256;

    /** Disks change in longer runs than memory, and are larger. */
    static final int LARGE_CHUNK_BYTES = 256 << 10;

    /** Spans that are worked on together, which bounds the memory that a file of any length takes. */
    private static final int ROUND_SPANS = 32;

    private static final int BATCH_BYTES = 8 << 20;

    /** By the number of each span that isn't all zeros. */
    NavigableMap<Integer, ChunkRef> lists() {
        return ChunkRef.decode(Base64.getDecoder().decode(spans));
    }

    StoredFile withLists(NavigableMap<Integer, ChunkRef> lists) {
        return new StoredFile(length, mode, chunkBytes, Base64.getEncoder().encodeToString(ChunkRef.encode(lists)));
    }

    long offsetOf(int chunk) {
        return (long) chunk * chunkBytes;
    }

    /** 0 for one past the end. */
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
