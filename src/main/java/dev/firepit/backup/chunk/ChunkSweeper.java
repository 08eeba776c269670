package dev.firepit.backup.chunk;

import dev.firepit.backup.chunk.ChunkedFile.Span;
import dev.firepit.vm.chunk.Digest;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;

/** Deletes unused chunks by mark and sweep: call {@link #keep} for each file, and then {@link #deleteTheRest}. */
public final class ChunkSweeper implements Closeable {
    private static final byte DATA = 0;
    private static final byte LIST = 1;

    private final ChunkFolder chunks;
    private final DigestTable wanted;

    /** {@code scratch} is a local folder for a temporary file, which is unlinked at once. */
    public ChunkSweeper(ChunkFolder chunks, Path scratch) throws IOException {
        this.chunks = chunks;
        this.wanted = new DigestTable(scratch, 1);
    }

    public void keep(ChunkedFile file) throws IOException {
        for (Span span : file.spans()) {
            var list = Digest.parse(span.list());
            // A guest's file can hold the same bytes as a list. So a digest may be marked as data while the chunks that
            // it lists are still unmarked.
            if (wanted.get(list).filter(use -> use.get() == LIST).isPresent()) {
                continue;
            }
            wanted.put(list, new byte[] {LIST});
            for (Digest digest : span.read(chunks)) {
                if (!digest.equals(Digest.HOLE) && wanted.get(digest).isEmpty()) {
                    wanted.put(digest, new byte[] {DATA});
                }
            }
        }
    }

    /** Deletes every chunk that wasn't marked, and returns the bytes freed. */
    public long deleteTheRest() throws IOException {
        return chunks.keepOnly(wanted);
    }

    @Override
    public void close() throws IOException {
        wanted.close();
    }
}
