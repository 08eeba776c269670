package dev.firepit.backup.chunk;

import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Digest;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Optional;

/** A hash table from digests to small values. It is kept in an unlinked file, since it may not fit in the heap. */
final class DigestTable implements Closeable {
    private static final int INITIAL_SLOTS = 1 << 12;

    private final Path folder;
    private final int slotBytes;
    private FileChannel file;
    private long slots = INITIAL_SLOTS;
    private long used;

    DigestTable(Path folder, int valueBytes) throws IOException {
        this.folder = folder;
        this.slotBytes = Digest.BYTES + valueBytes;
        this.file = open(folder, slots * slotBytes);
    }

    private static FileChannel open(Path folder, long length) throws IOException {
        Path name = Files.createTempFile(folder, "firepit", ".table");
        try {
            HostFiles.setLength(name, length);
            return FileChannel.open(name, StandardOpenOption.READ, StandardOpenOption.WRITE);
        } finally {
            Files.delete(name);
        }
    }

    Optional<ByteBuffer> get(Digest key) throws IOException {
        ByteBuffer slot = read(file, find(key));
        return Digest.read(slot).equals(key) ? Optional.of(slot) : Optional.empty();
    }

    void put(Digest key, byte[] value) throws IOException {
        if (++used > slots / 2) {
            grow();
        }
        write(key, ByteBuffer.allocate(slotBytes).put(key.bytes()).put(value));
    }

    private void grow() throws IOException {
        FileChannel larger = open(folder, 2 * slots * slotBytes);
        try (FileChannel old = file) {
            file = larger;
            slots *= 2;
            for (long number = 0; number < slots / 2; number++) {
                ByteBuffer slot = read(old, number);
                Digest key = Digest.read(slot);
                if (!key.equals(Digest.HOLE)) {
                    write(key, slot);
                }
            }
        }
    }

    /** Returns the key's slot, or the empty slot where it belongs. */
    private long find(Digest key) throws IOException {
        for (long number = key.first() & (slots - 1); ; number = (number + 1) & (slots - 1)) {
            Digest found = Digest.read(read(file, number));
            if (found.equals(key) || found.equals(Digest.HOLE)) {
                return number;
            }
        }
    }

    private ByteBuffer read(FileChannel from, long number) throws IOException {
        var slot = ByteBuffer.allocate(slotBytes);
        HostFiles.readFully(from, slot, number * slotBytes);
        return slot.flip();
    }

    private void write(Digest key, ByteBuffer slot) throws IOException {
        HostFiles.writeFully(file, slot.rewind(), find(key) * slotBytes);
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
