package dev.firepit.vm.snapshot;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks on real btrfs which pages of a sparse patch are written a second time. */
class MemoryPatchIT {
    private static final int PAGE = 4096;
    private static final int MIB = 1 << 20;

    @Test
    void onlyShortOrMostlyUnchangedRangesAreCopied(@TempDir Path data) throws IOException {
        Settings settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"))
                .with("data-dir", data.toString())
                .with("store.step-mib", "256");
        try {
            Store store = Store.open(settings);
            var before = new byte[16 * MIB];
            new Random(1).nextBytes(before);
            byte[] after = before.clone();
            after[0]++;
            Arrays.fill(after, MIB, 5 * MIB, (byte) 1);
            Arrays.fill(after, 5 * MIB + PAGE, 9 * MIB, (byte) 2);
            after[12 * MIB]++;
            Path patch = store.folder("vm").resolve("patch");
            try (var file = new RandomAccessFile(patch.toFile(), "rw")) {
                for (int[] dirty : new int[][] {{0, PAGE}, {MIB, 9 * MIB}, {10 * MIB, 16 * MIB}}) {
                    file.seek(dirty[0]);
                    file.write(after, dirty[0], dirty[1] - dirty[0]);
                }
            }
            Path previous = Files.write(store.folder("parent").resolve("image"), before);
            Path image = store.folder("child").resolve("image");
            HostFiles.reflink(previous, image);

            assertThat(MemoryPatch.ofSparse(patch).applySharingBlocks(previous, image))
                    .containsExactly(
                            new ByteRange(0, PAGE),
                            new ByteRange(MIB, 4 * MIB),
                            new ByteRange(5 * MIB + PAGE, 4 * MIB - PAGE),
                            new ByteRange(12 * MIB, PAGE));

            HostFiles.syncFilesystem(image);
            assertThat(Store.exclusiveBytes(List.of(store.folder("child")))).containsExactly(2L * PAGE);
            // The VMM may still have the patch open.
            try (var file = new RandomAccessFile(patch.toFile(), "rw")) {
                file.write(before);
            }
            assertThat(Arrays.mismatch(Files.readAllBytes(image), after)).isEqualTo(-1);
        } finally {
            Store.unmount(DataFolder.of(settings));
        }
    }
}
