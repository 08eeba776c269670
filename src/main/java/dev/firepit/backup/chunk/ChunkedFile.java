package dev.firepit.backup.chunk;

import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.Digest;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * A file in a backup. Its chunks are grouped into spans, and each span's list of digests is itself stored as a chunk,
 * so files that share their data share most of their lists too.
 *
 * @param spans the spans that aren't all zeros
 */
@RegisterForReflection
public record ChunkedFile(long length, List<Span> spans) {
    static final int SPAN_CHUNKS = 1024;
    static final long SPAN_BYTES = (long) SPAN_CHUNKS * Chunk.BYTES;

    /** {@code list} is the digest of a chunk that holds the digest of each chunk in the span, or zeros for a hole. */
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
