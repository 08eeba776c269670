package dev.firepit.backup.chunk;

import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.Digest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A file as chunks. It is cut into spans, and a span's list of digests is itself a chunk, so that files which share
 * their data share most of their lists too.
 *
 * @param spans those that aren't all zeros
 */
@RegisterForReflection
public record ChunkedFile(long length, List<Span> spans) {
    static final int SPAN_CHUNKS = 1024;
    static final long SPAN_BYTES = (long) SPAN_CHUNKS * Chunk.BYTES;

    /** {@code list} names a chunk of digests, one for each chunk from the offset on; a hole's is all zeros. */
    @RegisterForReflection
    public record Span(long offset, String list) {
        public Span {
            if (offset < 0 || offset % SPAN_BYTES != 0 || !Digest.isWellFormed(list)) {
                throw new IllegalArgumentException("a span is malformed");
            }
        }

        List<Digest> read(ChunkFolder chunks) throws IOException {
            var digests = new ArrayList<Digest>();
            for (var bytes = ByteBuffer.wrap(chunks.get(Digest.parse(list))); bytes.remaining() >= Digest.BYTES; ) {
                digests.add(Digest.read(bytes));
            }
            return digests;
        }
    }

    public ChunkedFile {
        spans = List.copyOf(spans);
        if (length < 0) {
            throw new IllegalArgumentException("a length is negative");
        }
    }
}
