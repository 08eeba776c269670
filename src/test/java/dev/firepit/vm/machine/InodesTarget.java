package dev.firepit.vm.machine;

import static dev.firepit.vm.machine.Ext4Bitmaps.BLOCK_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * Fuzzes the comparison of two ext4 images. The input is the number of the one block that differs, and then the start
 * of each block of a small image. The result tells which of a folder and its two files are unchanged.
 */
public final class InodesTarget implements FuzzTarget {
    private static final int BLOCKS = 8;
    private static final int TABLE = 2;
    private static final int ENTRIES = 3;
    private static final int FIRST_DATA = 4;
    private static final int LEAF = 5;
    private static final int SECOND_DATA = 6;

    // The input holds only the bytes that are read, so that damage is likely to hit one of them.
    private static final int[] KEPT_OFFSETS = {1024, 0, 0, 0, 0, 0};
    private static final int[] KEPT_LENGTHS = {0x154, 64, 3 * 256, 32, 0, 36};

    @Override
    public Sample sample(SeededRandom random) {
        var disk = ByteBuffer.allocate(BLOCKS * BLOCK_BYTES).order(ByteOrder.LITTLE_ENDIAN);
        disk.putInt(1024, 16).putInt(1028, BLOCKS).putInt(1024 + 0x18, 2);
        disk.putInt(1024 + 0x20, Ext4Bitmaps.GROUP_BLOCKS).putInt(1024 + 0x28, 16);
        disk.putShort(1024 + 0x38, (short) 0xEF53).putShort(1024 + 0x58, (short) 256);
        disk.putInt(1024 + 0x5C, 0x4).putInt(1024 + 0x60, 0x90).putInt(1024 + 0x64, 0x1);
        disk.putShort(1024 + 0xFE, (short) 64).putInt(BLOCK_BYTES + 0x08, TABLE);
        extent(disk, inode(disk, 1, 040755), ENTRIES);
        extent(disk, inode(disk, 2, 0100644), FIRST_DATA);
        int index = inode(disk, 3, 0100644);
        disk.putShort(index + 2, (short) 1).putShort(index + 6, (short) 1).putInt(index + 16, LEAF);
        extent(disk, LEAF * BLOCK_BYTES, SECOND_DATA);
        disk.position(ENTRIES * BLOCK_BYTES);
        disk.putInt(2).putShort((short) 12).putShort((short) 1).putInt('a');
        disk.putInt(3).putShort((short) (BLOCK_BYTES - 12)).putShort((short) 1).putInt('b');

        int changed = TABLE + random.below(BLOCKS - TABLE);
        var input = ByteBuffer.allocate(1 + Arrays.stream(KEPT_LENGTHS).sum()).put((byte) changed);
        for (int block = 0; block < KEPT_LENGTHS.length; block++) {
            input.put(disk.array(), block * BLOCK_BYTES + KEPT_OFFSETS[block], KEPT_LENGTHS[block]);
        }
        boolean first = changed != TABLE && changed != FIRST_DATA;
        boolean second = changed != TABLE && changed != LEAF && changed != SECOND_DATA;
        return new Sample(input.array(), List.of(first && second && changed != ENTRIES, first, second));
    }

    /** Returns the offset of the root of the inode's extents. */
    private static int inode(ByteBuffer disk, int number, int mode) {
        int at = TABLE * BLOCK_BYTES + (number - 1) * 256;
        disk.putShort(at, (short) mode).putInt(at + 0x20, 0x80000);
        return at + 0x28;
    }

    private static void extent(ByteBuffer disk, int node, int block) {
        disk.putShort(node + 2, (short) 1).putShort(node + 16, (short) 1).putInt(node + 20, block);
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        long changed = (long) in.read() * BLOCK_BYTES;
        var disk = new byte[BLOCKS * BLOCK_BYTES];
        for (int block = 0; block < KEPT_LENGTHS.length; block++) {
            in.readNBytes(disk, block * BLOCK_BYTES + KEPT_OFFSETS[block], KEPT_LENGTHS[block]);
        }
        Ext4Bitmaps.Image image = (into, offset) -> {
            assertThat(offset).isBetween(0L, (long) disk.length - into.remaining());
            into.put(disk, (int) offset, into.remaining());
        };
        Optional<Ext4Comparison> comparison = Ext4Comparison.of(image, image, disk.length, range -> {
            assertThat(range.offset()).isBetween(0L, disk.length - range.length());
            return range.end() <= changed || range.offset() >= changed + BLOCK_BYTES;
        });
        var unchanged = new ArrayList<Boolean>();
        for (int inode = 1; comparison.isPresent() && inode <= 3; inode++) {
            unchanged.add(comparison.get().isUnchanged(inode));
        }
        return unchanged;
    }

    @Override
    public List<String> dictionary() {
        return List.of("\0", "\1", "\3", "\5", "\0\0\0\0", "..");
    }
}
