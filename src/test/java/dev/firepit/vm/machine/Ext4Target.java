package dev.firepit.vm.machine;

import static dev.firepit.vm.machine.Ext4Bitmaps.BLOCK_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.ByteRange;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Fuzzes the ext4 reader. The input is a superblock, followed by one group descriptor and one bitmap that serve for
 * every block group.
 */
public final class Ext4Target implements FuzzTarget {
    private static final long DISK_BYTES = 2L * Ext4Bitmaps.GROUP_BLOCKS * BLOCK_BYTES;

    // The input holds only the bytes that are read, so that damage is likely to hit one of them.
    private static final int DESCRIPTOR = 0x154;
    private static final int BITMAP = DESCRIPTOR + 64;

    @Override
    public Sample sample(SeededRandom random) {
        int blocks = 8 + random.below(500);
        var bytes = ByteBuffer.allocate(BITMAP + Math.ceilDiv(blocks, 8)).order(ByteOrder.LITTLE_ENDIAN);
        bytes.putInt(0x04, blocks).putInt(0x18, 2).putInt(0x20, Ext4Bitmaps.GROUP_BLOCKS);
        bytes.putShort(0x38, (short) 0xEF53).putShort(0xFE, (short) 64);
        bytes.putInt(0x5C, 0x4).putInt(0x60, 0x90).putInt(0x64, 0x1);
        var free = new ArrayList<ByteRange>();
        short freeBlocks = 0;
        for (int block = 0; block < blocks; block++) {
            if (random.nextBoolean()) {
                ByteRange.append(free, (long) block * BLOCK_BYTES, BLOCK_BYTES);
                freeBlocks++;
            } else {
                bytes.array()[BITMAP + block / 8] |= (byte) (1 << (block % 8));
            }
        }
        bytes.putInt(DESCRIPTOR, 2).putShort(DESCRIPTOR + 0x0C, freeBlocks);
        return new Sample(bytes.array(), free);
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        byte[] input = Arrays.copyOf(in.readAllBytes(), BITMAP + BLOCK_BYTES);
        var bitmaps = new Ext4Bitmaps(
                (into, offset) -> {
                    assertThat(offset).isBetween(0L, DISK_BYTES - into.remaining());
                    int from = switch (into.remaining()) {
                        case BLOCK_BYTES -> BITMAP;
                        case BITMAP - DESCRIPTOR -> DESCRIPTOR;
                        default -> 0;
                    };
                    into.put(input, from, into.remaining());
                },
                DISK_BYTES);
        var free = new ArrayList<ByteRange>();
        for (int number = 0; number < bitmaps.groups(); number++) {
            Ext4Bitmaps.Group group = bitmaps.group(number);
            assertThat(group.free().stream().filter(range -> range.offset() < 0 || range.end() > DISK_BYTES))
                    .isEmpty();
            if (group.exact()) {
                free.addAll(group.free());
            }
        }
        return free;
    }

    @Override
    public List<String> dictionary() {
        return List.of("\0", "\2", "\0\0\0\0", "UUUU");
    }
}
