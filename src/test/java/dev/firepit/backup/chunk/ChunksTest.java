package dev.firepit.backup.chunk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.vm.chunk.Chunk;
import dev.firepit.vm.chunk.CorruptDataException;
import dev.firepit.vm.chunk.Digest;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Packs files into chunks and unpacks them, including sparse files and damaged chunks. */
class ChunksTest {
    private Path folder;
    private ChunkFolder chunks;

    @BeforeEach
    void makeAFolder(@TempDir Path scratch) {
        folder = scratch;
        chunks = new ChunkFolder(folder.resolve("chunks"), folder);
    }

    private static byte[] noise(int seed, int length) {
        var bytes = new byte[length];
        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    private Path file(String name, long length, Map<Long, byte[]> ranges) throws IOException {
        Path file = folder.resolve(name);
        HostFiles.setLength(file, length);
        try (var channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            for (var range : ranges.entrySet()) {
                HostFiles.writeFully(channel, ByteBuffer.wrap(range.getValue()), range.getKey());
            }
        }
        return file;
    }

    private ChunkedFile pack(Path file) throws IOException {
        try (var packer = new Packer(chunks, folder)) {
            return packer.pack(file);
        }
    }

    private Path unpack(ChunkedFile content) throws IOException {
        Path copy = folder.resolve("copy");
        Files.deleteIfExists(copy);
        try (var unpacker = new Unpacker(chunks, folder, _ -> {})) {
            unpacker.unpack(content, copy);
        }
        return copy;
    }

    @Test
    void filesOfAnyShapeComeBackTheSame() throws IOException {
        byte[] twice = noise(1, 3 * Chunk.BYTES);
        long span = ChunkedFile.SPAN_BYTES;
        for (Path file : List.of(
                file("empty", 0, Map.of()),
                file("byte", 1, Map.of(0L, new byte[] {7})),
                file("hole", 100_000, Map.of()),
                file("repeats", 6L * Chunk.BYTES + 1, Map.of(0L, twice, 3L * Chunk.BYTES, twice)),
                file("spans", span + 70_001, Map.of(span - 5, noise(2, 10), span + 70_000, new byte[] {1})))) {
            assertThat(Files.mismatch(file, unpack(pack(file)))).as("%s", file).isEqualTo(-1);
        }
    }

    @Test
    void holesAndZerosAreNeitherStoredNorWritten() throws IOException {
        long at = 5L << 30;
        ChunkedFile content = pack(file("sparse", 8L << 30, Map.of(0L, new byte[1 << 20], at, noise(1, 4096))));

        assertThat(content.spans()).hasSize(1);
        assertThat(chunks.addedBytes()).isLessThan(8192);
        assertThat(HostFiles.dataRanges(unpack(content))).containsExactly(new ByteRange(at, 4096));
    }

    @Test
    void damageIsRefusedAndTheNextPackRepairsIt() throws IOException {
        byte[] data = noise(1, 1000);
        Path file = Files.write(folder.resolve("file"), data);
        ChunkedFile content = pack(file);
        String name = Digest.of(data).hex();
        Path chunk = folder.resolve("chunks/" + name.substring(0, 2) + "/" + name);
        byte[] flipped = Files.readAllBytes(chunk);
        flipped[500] = (byte) ~flipped[500];

        for (byte[] damage :
                List.of(new byte[0], flipped, Chunk.compress(noise(2, 1000)), Chunk.compress(new byte[1 << 24]))) {
            Files.write(chunk, damage);
            assertThatThrownBy(() -> unpack(content))
                    .isInstanceOf(CorruptDataException.class)
                    .hasMessageContaining(name);
            assertThat(unpack(pack(file))).hasBinaryContent(data);
        }
        Files.delete(chunk);
        assertThatThrownBy(() -> unpack(content)).hasMessageContaining("is missing");
    }

    @Test
    void aSweepFollowsAListThatIsAlsoAFilesData() throws IOException {
        byte[] data = noise(1, 1000);
        ChunkedFile kept = pack(Files.write(folder.resolve("kept"), data));
        ChunkedFile lookalike =
                pack(Files.write(folder.resolve("lookalike"), Digest.of(data).bytes()));
        ChunkedFile dropped = pack(Files.write(folder.resolve("dropped"), noise(2, 1000)));

        try (var sweeper = new ChunkSweeper(chunks, folder)) {
            sweeper.keep(lookalike);
            sweeper.keep(kept);
            assertThat(sweeper.deleteTheRest()).isGreaterThan(1000);
        }

        assertThat(unpack(kept)).hasBinaryContent(data);
        assertThatThrownBy(() -> unpack(dropped)).hasMessageContaining("is missing");
    }

    @Test
    void theTableKeepsEveryEntryAsItGrows() throws IOException {
        try (var table = new DigestTable(folder, 4)) {
            for (int i = 0; i < 10_000; i++) {
                table.put(Digest.of(noise(i, 8)), noise(i, 4));
            }
            for (int i = 0; i < 10_000; i++) {
                assertThat(table.get(Digest.of(noise(i, 8)))).contains(ByteBuffer.wrap(noise(i, 4)));
            }
            assertThat(table.get(Digest.of(new byte[0]))).isEmpty();
            assertThat(folder).isEmptyDirectory();
        }
    }
}
