package dev.firepit.vm.snapshot;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ByteRange;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that sparse and packed patches write exactly the pages that changed. */
class MemoryPatchTest {
    private static final int PAGE = 4096;

    @Test
    void writesPagesThatDifferAndTakesNoHoleForZeros(@TempDir Path folder) throws IOException {
        var before = new byte[256 * PAGE];
        new Random(1).nextBytes(before);
        byte[] after = before.clone();
        after[3 * PAGE + 17]++;
        Arrays.fill(after, 60 * PAGE, 140 * PAGE, (byte) 0);
        Path patch = folder.resolve("patch");
        try (var file = new RandomAccessFile(patch.toFile(), "rw")) {
            for (int[] dirty : new int[][] {{2, 5}, {50, 150}, {255, 256}}) {
                file.seek((long) dirty[0] * PAGE);
                file.write(after, dirty[0] * PAGE, (dirty[1] - dirty[0]) * PAGE);
            }
        }
        Path previous = Files.write(folder.resolve("previous"), before);
        Path image = Files.write(folder.resolve("image"), before);

        assertThat(MemoryPatch.ofSparse(patch).apply(previous, image))
                .containsExactly(new ByteRange(3 * PAGE, PAGE), new ByteRange(60 * PAGE, 80 * PAGE));
        assertThat(image).hasBinaryContent(after);
        assertThat(previous).hasBinaryContent(before);
    }

    @Test
    void putsPackedPagesAtTheirRanges(@TempDir Path folder) throws IOException {
        var before = new byte[256 * PAGE];
        var packed = new byte[103 * PAGE];
        new Random(2).nextBytes(packed);
        byte[] after = before.clone();
        System.arraycopy(packed, 0, after, 2 * PAGE, 3 * PAGE);
        System.arraycopy(packed, 3 * PAGE, after, 50 * PAGE, 100 * PAGE);
        var ranges = List.of(new ByteRange(2 * PAGE, 3 * PAGE), new ByteRange(50 * PAGE, 100 * PAGE));
        var patch = new MemoryPatch(Files.write(folder.resolve("patch"), packed), ranges, true);
        Path image = Files.write(folder.resolve("image"), before);

        assertThat(patch.apply(Files.write(folder.resolve("previous"), before), image))
                .isEqualTo(ranges);
        assertThat(image).hasBinaryContent(after);
    }
}
