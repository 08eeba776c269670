package dev.firepit.backup.chunk;

import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.vm.chunk.Digest;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.ZipException;

/** Stores each chunk as a file named by its digest. It is thread-safe, and leaves syncing to the caller. */
public final class ChunkFolder {
    private final Path folder;
    private final Path drafts;
    private final AtomicLong added = new AtomicLong();
    private final AtomicLong draftNumbers = new AtomicLong();

    /** {@code drafts} is a folder on the same filesystem, in which nothing else writes files named by a number. */
    public ChunkFolder(Path folder, Path drafts) {
        this.folder = folder;
        this.drafts = drafts;
    }

    /** Stores a chunk. An existing copy is read back and replaced if damaged, since a power cut can leave it empty. */
    Digest put(byte[] content) throws IOException {
        var digest = Digest.of(content);
        if (!holds(digest, content)) {
            byte[] packed = Chunk.compress(content);
            Path draft = Files.write(drafts.resolve(String.valueOf(draftNumbers.incrementAndGet())), packed);
            if (!Files.isDirectory(shardFolder(digest))) {
                Files.createDirectories(shardFolder(digest));
            }
            Files.move(draft, path(digest), StandardCopyOption.ATOMIC_MOVE);
            added.addAndGet(packed.length);
        }
        return digest;
    }

    private boolean holds(Digest digest, byte[] content) throws IOException {
        try {
            return Files.exists(path(digest)) && Arrays.equals(read(digest), content);
        } catch (CorruptDataException e) {
            return false;
        }
    }

    byte[] get(Digest digest) throws IOException {
        byte[] content = read(digest);
        if (!Digest.of(content).equals(digest)) {
            throw new CorruptDataException(path(digest) + " doesn't match its checksum");
        }
        return content;
    }

    private byte[] read(Digest digest) throws IOException {
        try (var packed = Files.newInputStream(path(digest))) {
            return Chunk.decompress(packed, Chunk.BYTES);
        } catch (NoSuchFileException e) {
            throw new CorruptDataException(path(digest) + " is missing", e);
        } catch (ZipException | EOFException e) {
            throw new CorruptDataException(path(digest) + " is corrupt or cut short", e);
        }
    }

    /** The compressed size of the chunks that this instance has written. */
    public long addedBytes() {
        return added.get();
    }

    /** Deletes every chunk that isn't in the table, and returns the bytes freed. */
    long keepOnly(DigestTable wanted) throws IOException {
        long freed = 0;
        for (Path shard : HostFiles.list(folder)) {
            for (Path file : Files.isDirectory(shard) ? HostFiles.list(shard) : List.<Path>of()) {
                String name = String.valueOf(file.getFileName());
                if (Digest.isWellFormed(name) && wanted.get(Digest.parse(name)).isEmpty()) {
                    freed += Files.size(file);
                    Files.delete(file);
                }
            }
        }
        return freed;
    }

    private Path shardFolder(Digest digest) {
        return folder.resolve(digest.hex().substring(0, 2));
    }

    private Path path(Digest digest) {
        return shardFolder(digest).resolve(digest.hex());
    }
}
