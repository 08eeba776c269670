package dev.firepit.backup.chunk;

import dev.firepit.backup.chunk.ChunkedFile.Span;
import dev.firepit.vm.chunk.Digest;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;

/** Deletes the chunks that no file which is to be kept uses. */
public final class ChunkSweeper implements Closeable {
    private static final byte DATA = 0;
    private static final byte LIST = 1;

    private final ChunkFolder chunks;
    private final DigestTable wanted;

    /** @param scratch a local folder for a table that has no name in it */
    public ChunkSweeper(ChunkFolder chunks, Path scratch) throws IOException {
        this.chunks = chunks;
        this.wanted = new DigestTable(scratch, 1);
    }

    public void keep(ChunkedFile file) throws IOException {
        for (Span span : file.spans()) {
            var list = Digest.parse(span.list());
            // A guest's file can hold the very bytes of a list, so being wanted doesn't show that it was followed.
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

    /** Returns the bytes freed. */
    public long deleteTheRest() throws IOException {
        return chunks.keepOnly(wanted);
    }

    @Override
    public void close() throws IOException {
        wanted.close();
    }
}
