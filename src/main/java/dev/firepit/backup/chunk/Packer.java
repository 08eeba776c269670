package dev.firepit.backup.chunk;

import dev.firepit.backup.chunk.ChunkedFile.Span;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.ChunkWorkers;
import dev.firepit.vm.chunk.Digest;
import dev.firepit.vm.chunk.FileExtents;
import java.io.ByteArrayOutputStream;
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

/** Stores files as chunks. The files must not change until the packer is closed. */
public final class Packer implements Closeable {
    /** For a shorter file, reading it is faster than listing its extents. */
    private static final long MIN_BYTES_FOR_EXTENTS = 1 << 20;

    private final ChunkFolder chunks;
    private final DigestTable digestsByPlace;
    private final Map<Path, Digest> layouts = new HashMap<>();
    private long readBytes;

    /** {@code scratch} is a local folder for a temporary file, which is unlinked at once. */
    public Packer(ChunkFolder chunks, Path scratch) throws IOException {
        this.chunks = chunks;
        this.digestsByPlace = new DigestTable(scratch, Digest.BYTES);
    }

    /** Stores the file, reading everything except its holes. */
    public ChunkedFile pack(Path file) throws IOException {
        return packWith(file, new FileExtents());
    }

    /**
     * Stores the file without reading the blocks that it shares with files that were passed to this method before. All
     * of them must be on one filesystem, and the results are valid only if {@link #nothingMoved} returns true
     * afterwards.
     */
    public ChunkedFile packShared(Path file) throws IOException {
        if (Files.size(file) < MIN_BYTES_FOR_EXTENTS) {
            return pack(file);
        }
        var extents = FileExtents.of(file);
        layouts.put(file, extents.layout());
        return packWith(file, extents);
    }

    /** Stores this much of a file that may be changing. What is cut off meanwhile is stored as zeros. */
    public ChunkedFile packChanging(ConfinedFile file, long length) throws IOException {
        var spans = new ArrayList<Span>();
        long at = nextChunkWithData(file, 0, length);
        while (at < length) {
            long start = at / ChunkedFile.SPAN_BYTES * ChunkedFile.SPAN_BYTES;
            var list = new ByteArrayOutputStream();
            for (;
                    at < Math.min(length, start + ChunkedFile.SPAN_BYTES);
                    at = nextChunkWithData(file, at + Chunk.BYTES, length)) {
                var content = new byte[(int) Math.min(Chunk.BYTES, length - at)];
                readBytes += file.read(ByteBuffer.wrap(content), at);
                if (!Chunk.isZero(content, 0, content.length)) {
                    list.writeBytes(new byte[(int) ((at - start) / Chunk.BYTES) * Digest.BYTES - list.size()]);
                    list.writeBytes(chunks.put(content).bytes());
                }
            }
            if (list.size() > 0) {
                spans.add(new Span(start, chunks.put(list.toByteArray()).hex()));
            }
        }
        return new ChunkedFile(length, spans);
    }

    private static long nextChunkWithData(ConfinedFile file, long from, long length) throws IOException {
        if (from >= length) {
            return length;
        }
        ByteRange data = file.nextData(from);
        return data.length() == 0 ? length : Math.max(from, data.offset() / Chunk.BYTES * Chunk.BYTES);
    }

    /** Checks that no file's extents have moved. A balance or a defragmentation can reuse an address for other data. */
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
            Optional<Digest> place = extents.locationOf(start + (long) chunk * Chunk.BYTES, lengthOf(chunk, left));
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
