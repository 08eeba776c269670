package dev.firepit.backup.chunk;

import dev.firepit.backup.chunk.ChunkedFile.Span;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.ChunkWorkers;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.vm.chunk.Digest;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongConsumer;

/** Rebuilds files from chunks, verifying each. A chunk is written once, and on btrfs its other uses are reflinks. */
public final class Unpacker implements Closeable {

    /** A range to copy from a file that is already unpacked. {@code file} is an index into {@link #unpacked}. */
    private record Copy(int file, long from, long to, long length) {}

    private final ChunkFolder chunks;
    private final LongConsumer beforeWriting;
    private final DigestTable written;
    private final List<Path> unpacked = new ArrayList<>();

    /**
     * Creates an unpacker for the files of one restore.
     *
     * @param scratch a local folder for a temporary file, which is unlinked at once
     * @param beforeWriting receives the most bytes that are about to be written, and may throw to stop the restore
     */
    public Unpacker(ChunkFolder chunks, Path scratch, LongConsumer beforeWriting) throws IOException {
        this.chunks = chunks;
        this.beforeWriting = beforeWriting;
        this.written = new DigestTable(scratch, Integer.BYTES + Long.BYTES);
    }

    /** Creates the file, readable only by root, without syncing it. It must not change until the unpacker is closed. */
    public void unpack(ChunkedFile content, Path file) throws IOException {
        Files.createFile(file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        HostFiles.setLength(file, content.length());
        unpacked.add(file);
        try (var target = FileChannel.open(file, StandardOpenOption.WRITE)) {
            for (Span span : content.spans()) {
                unpackSpan(span, content.length(), target);
            }
        }
    }

    /** Writes the chunks into an empty file, which shares none of them with another, and leaves its length to the caller. */
    public void writeInto(ChunkedFile content, ConfinedFile file, LongConsumer beforeEach) throws IOException {
        for (Span span : content.spans()) {
            long at = span.offset();
            for (Digest digest : span.read(chunks)) {
                if (!digest.equals(Digest.HOLE)) {
                    byte[] bytes = chunkAt(digest, at, content.length());
                    beforeEach.accept(bytes.length);
                    file.write(ByteBuffer.wrap(bytes), at);
                }
                at += Chunk.BYTES;
            }
        }
    }

    private byte[] chunkAt(Digest digest, long at, long fileLength) throws IOException {
        byte[] content = chunks.get(digest);
        if (content.length != Math.min(Chunk.BYTES, fileLength - at)) {
            throw new CorruptDataException("chunk %s doesn't fit its file".formatted(digest.hex()));
        }
        return content;
    }

    private void unpackSpan(Span span, long fileLength, FileChannel target) throws IOException {
        List<Digest> digests = span.read(chunks);
        var fresh = new ArrayList<Integer>();
        var copies = new ArrayList<Copy>();
        for (int chunk = 0; chunk < digests.size(); chunk++) {
            Digest digest = digests.get(chunk);
            long at = span.offset() + (long) chunk * Chunk.BYTES;
            if (digest.equals(Digest.HOLE)) {
                continue;
            }
            boolean whole = fileLength - at >= Chunk.BYTES;
            Optional<ByteBuffer> earlier = whole ? written.get(digest) : Optional.empty();
            if (earlier.isPresent()) {
                append(copies, new Copy(earlier.get().getInt(), earlier.get().getLong(), at, Chunk.BYTES));
                continue;
            }
            fresh.add(chunk);
            if (whole) {
                written.put(
                        digest,
                        ByteBuffer.allocate(Integer.BYTES + Long.BYTES)
                                .putInt(unpacked.size() - 1)
                                .putLong(at)
                                .array());
            }
        }
        beforeWriting.accept((long) fresh.size() * Chunk.BYTES);
        ChunkWorkers.forEach(fresh, chunk -> {
            long at = span.offset() + (long) chunk * Chunk.BYTES;
            byte[] content = chunkAt(digests.get(chunk), at, fileLength);
            Chunk.writeOver(content, new byte[content.length], target, at);
        });
        for (Copy copy : copies) {
            share(copy, target);
        }
    }

    private static void append(List<Copy> copies, Copy next) {
        Copy last = copies.isEmpty() ? next : copies.getLast();
        if (last.file == next.file && last.from + last.length == next.from && last.to + last.length == next.to) {
            copies.set(copies.size() - 1, new Copy(last.file, last.from, last.to, last.length + next.length));
        } else {
            copies.add(next);
        }
    }

    /** Between files, the JDK transfers with {@code copy_file_range}, which btrfs does as a reflink. */
    private void share(Copy copy, FileChannel target) throws IOException {
        try (var source = FileChannel.open(unpacked.get(copy.file))) {
            target.position(copy.to);
            for (long done = 0; done < copy.length; ) {
                long count = source.transferTo(copy.from + done, copy.length - done, target);
                if (count == 0) {
                    throw new EOFException(unpacked.get(copy.file) + " has been cut short");
                }
                done += count;
            }
        }
    }

    @Override
    public void close() throws IOException {
        written.close();
    }
}
