package dev.firepit.vm.machine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.lab.CommandResult;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks the trimming of disk images that e2fsprogs makes and verifies. */
class FreedBlocksTest {
    private static final int FILE_BYTES = 3 << 20;
    private static final long DISK_BYTES = 9L << 30;
    private static final Duration TIME_LIMIT = Duration.ofMinutes(1);

    @TempDir
    Path folder;

    private Path disk;
    private Path content;

    @BeforeEach
    void makeADiskWithTwoDeletedFiles() throws IOException {
        disk = folder.resolve("disk");
        byte[] noise = new byte[FILE_BYTES];
        new Random(1).nextBytes(noise);
        content = Files.write(folder.resolve("content"), noise);
        HostFiles.setLength(disk, DISK_BYTES);
        CommandResult.of("mkfs.ext4", "-q", "-b4096", "-O64bit,meta_bg,^resize_inode", "-Jsize=4", disk.toString())
                .succeeded();
        debugfs("write " + content + " first");
        debugfs("write " + content + " kept");
        // This one lies in group 70, which the second block of descriptors describes.
        long far = 70L * Ext4Bitmaps.GROUP_BLOCKS;
        try (var image = new RandomAccessFile(disk.toFile(), "rw")) {
            image.seek(far * Ext4Bitmaps.BLOCK_BYTES);
            image.write(noise);
        }
        debugfs("set_bg 70 flags 1\nset_bg 70 checksum calc\nsetb %1$d\nfreeb %1$d".formatted(far));
        debugfs("rm first");
    }

    @Test
    void punchesDeletedFilesAndNothingElse() throws IOException {
        long before = storedBytes();

        assertThat(FreedBlocks.find(disk, DISK_BYTES, TIME_LIMIT).storedBytes()).isEqualTo(2L * FILE_BYTES);
        assertThat(storedBytes()).isEqualTo(before);
        FreedBlocks punched = FreedBlocks.punch(disk, DISK_BYTES, TIME_LIMIT);
        assertThat(punched.storedBytes()).isEqualTo(2L * FILE_BYTES);
        assertThat(punched.complete()).as("most groups have no bitmap yet").isTrue();

        assertThat(before - storedBytes()).isEqualTo(2L * FILE_BYTES);
        CommandResult.of("e2fsck", "-fn", disk.toString()).succeeded();
        debugfs("dump kept " + folder.resolve("kept"));
        assertThat(folder.resolve("kept")).hasSameBinaryContentAs(content);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "feature needs_recovery",
                "feature -has_journal",
                "ssv state 2",
                "ssv blocks_count 9999999",
                "ssv first_meta_bg 1",
                "set_bg 0 free_blocks_count 7\nset_bg 70 free_blocks_count 7",
                "set_bg 0 block_bitmap 9999999\nset_bg 70 block_bitmap 9999999"
            })
    void leavesAloneADiskThatIsThawedDamagedOrOfAnotherLayout(String change) throws IOException {
        debugfs(change);

        FreedBlocks punched = FreedBlocks.punch(disk, DISK_BYTES, TIME_LIMIT);
        assertThat(punched.storedBytes()).isZero();
        assertThat(punched.complete()).isFalse();
    }

    @Test
    void aPassThatRunsOutOfTimeIsIncomplete() {
        assertThat(FreedBlocks.punch(disk, DISK_BYTES, Duration.ZERO).complete())
                .isFalse();
    }

    private void debugfs(String commands) throws IOException {
        Path script = Files.writeString(folder.resolve("script"), commands + "\n");
        CommandResult.of("debugfs", "-w", "-f", script.toString(), disk.toString())
                .succeeded();
    }

    private long storedBytes() throws IOException {
        return HostFiles.dataRanges(disk).stream().mapToLong(ByteRange::length).sum();
    }
}
