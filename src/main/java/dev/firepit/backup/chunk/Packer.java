package dev.firepit.backup.chunk;

import dev.firepit.backup.chunk.ChunkedFile.Span;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.ChunkWorkers;
import dev.firepit.vm.chunk.Digest;
import dev.firepit.vm.chunk.FileExtents;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Stores files as chunks. They must not change until it is closed. */
public final class Packer implements Closeable {
    /** A shorter file is read sooner than its extents are listed. */
    private static final long LEAST_TO_LOCATE = 1 << 20;

    private final ChunkFolder chunks;
    private final DigestTable digestsByPlace;
    private final Map<Path, Digest> layouts = new HashMap<>();
    private long readBytes;

    /** @param scratch a local folder for a table that has no name in it */
    public Packer(ChunkFolder chunks, Path scratch) throws IOException {
        this.chunks = chunks;
        this.digestsByPlace = new DigestTable(scratch, Digest.BYTES);
    }

    /** Reads all of the file but its holes. */
    public ChunkedFile pack(Path file) throws IOException {
        return packWith(file, new FileExtents());
    }

    /**
     * Skips the blocks that the file shares with one that came this way before. All must be on one filesystem, and no
     * result can be trusted until {@link #nothingMoved} says so.
     */
    public ChunkedFile packShared(Path file) throws IOException {
        if (Files.size(file) < LEAST_TO_LOCATE) {
            return pack(file);
        }
        var extents = FileExtents.of(file);
        layouts.put(file, extents.layout());
        return packWith(file, extents);
    }

    /** A balance or a defragmentation can give the place of one file's data to another's. */
    public boolean nothingMoved() {
        return layouts.entrySet().stream()
                .allMatch(seen -> FileExtents.of(seen.getKey()).layout().equals(seen.getValue()));
    }

    public long readBytes() {
        return readBytes;
    }

    private ChunkedFile packWith(Path file, FileExtents extents) throws IOException {
        var spans = new ArrayList<Span>();
        try (var source = FileChannel.open(file)) {
            for (var span :
                    Chunk.withData(file, Chunk.BYTES, ChunkedFile.SPAN_CHUNKS).entrySet()) {
                long start = span.getKey() * ChunkedFile.SPAN_BYTES;
                byte[] list = packSpan(source, extents, start, span.getValue());
                if (!Chunk.isZero(list, 0, list.length)) {
                    spans.add(new Span(start, chunks.put(list).hex()));
                }
            }
            return new ChunkedFile(source.size(), spans);
        }
    }

    private byte[] packSpan(FileChannel source, FileExtents extents, long start, BitSet withData) throws IOException {
        long left = source.size() - start;
        var list = ByteBuffer.allocate(withData.length() * Digest.BYTES);
        var unread = new ArrayList<Integer>();
        var places = new HashMap<Integer, Digest>();
        for (int chunk : withData.stream().toArray()) {
            Optional<Digest> place = extents.place(start + (long) chunk * Chunk.BYTES, lengthOf(chunk, left));
            Optional<ByteBuffer> known = place.isPresent() ? digestsByPlace.get(place.get()) : Optional.empty();
            if (known.isPresent()) {
                list.put(chunk * Digest.BYTES, Digest.read(known.get()).bytes());
            } else {
                unread.add(chunk);
                readBytes += lengthOf(chunk, left);
                place.ifPresent(name -> places.put(chunk, name));
            }
        }
        ChunkWorkers.forEach(unread, chunk -> {
            var content = new byte[lengthOf(chunk, left)];
            HostFiles.readFully(source, ByteBuffer.wrap(content), start + (long) chunk * Chunk.BYTES);
            if (!Chunk.isZero(content, 0, content.length)) {
                list.put(chunk * Digest.BYTES, chunks.put(content).bytes());
            }
        });
        for (var place : places.entrySet()) {
            digestsByPlace.put(
                    place.getValue(),
                    Digest.read(list.position(place.getKey() * Digest.BYTES)).bytes());
        }
        return list.array();
    }

    private static int lengthOf(int chunk, long left) {
        return (int) Math.min(Chunk.BYTES, left - (long) chunk * Chunk.BYTES);
    }

    @Override
    public void close() throws IOException {
        digestsByPlace.close();
    }
}
