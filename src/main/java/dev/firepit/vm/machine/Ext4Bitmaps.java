package dev.firepit.vm.machine;

import dev.firepit.base.host.ByteRange;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;

/**
 * Reads which blocks are free from a raw ext4 image. The guest wrote every byte of it, so each number is checked, and
 * no range reaches past the disk. It accepts only the layout that Firepit gives its disks.
 */
final class Ext4Bitmaps {
    static final int BLOCK_BYTES = 4096;
    static final int GROUP_BLOCKS = 8 * BLOCK_BYTES;

    // The offsets and flags are those of the kernel's Documentation/filesystems/ext4.
    private static final int SUPERBLOCK = 1024;
    private static final int S_BLOCKS_COUNT_LO = 0x04;
    private static final int S_FIRST_DATA_BLOCK = 0x14;
    private static final int S_LOG_BLOCK_SIZE = 0x18;
    private static final int S_BLOCKS_PER_GROUP = 0x20;
    private static final int S_MAGIC = 0x38;
    private static final int S_STATE = 0x3A;
    private static final int S_FEATURE_COMPAT = 0x5C;
    private static final int S_FEATURE_INCOMPAT = 0x60;
    private static final int S_FEATURE_RO_COMPAT = 0x64;
    private static final int S_DESC_SIZE = 0xFE;
    private static final int S_FIRST_META_BG = 0x104;
    private static final int S_BLOCKS_COUNT_HI = 0x150;
    private static final int BG_BLOCK_BITMAP_LO = 0x00;
    private static final int BG_FREE_BLOCKS_COUNT_LO = 0x0C;
    private static final int BG_FLAGS = 0x12;
    private static final int BG_BLOCK_BITMAP_HI = 0x20;

    private static final short MAGIC = (short) 0xEF53;
    private static final int STATE_ERRORS = 0x2;
    private static final int COMPAT_HAS_JOURNAL = 0x4;
    private static final int COMPAT_SPARSE_SUPER2 = 0x200;
    private static final int INCOMPAT_RECOVER = 0x4;
    private static final int INCOMPAT_META_BG = 0x10;
    private static final int INCOMPAT_64BIT = 0x80;
    private static final int RO_COMPAT_SPARSE_SUPER = 0x1;
    private static final int RO_COMPAT_BIGALLOC = 0x200;
    private static final int BG_BLOCK_UNINIT = 0x2;

    private static final int DESCRIPTOR_BYTES = 64;
    private static final int DESCRIPTORS_PER_BLOCK = BLOCK_BYTES / DESCRIPTOR_BYTES;

    /** Fills the buffer from an offset of the image. */
    interface Image {
        void read(ByteBuffer into, long offset) throws IOException;
    }

    /**
     * One block group.
     *
     * @param exact false if the group has no bitmap yet, or one that its descriptor contradicts. Then {@code free} is
     *     only a guess, which may include blocks that are in use
     * @param unused whether the group has no bitmap yet, and so has never held a file's content
     */
    record Group(List<ByteRange> free, long freeBytes, boolean exact, boolean unused) {}

    private final Image image;
    private final long blocks;
    private final boolean clean;

    /** Throws if the image has any other layout, or a filesystem that is damaged or longer than the disk. */
    Ext4Bitmaps(Image image, long diskBytes) throws IOException {
        this.image = image;
        ByteBuffer superblock = read(SUPERBLOCK, SUPERBLOCK);
        blocks = join(superblock, S_BLOCKS_COUNT_LO, S_BLOCKS_COUNT_HI);
        if (!hasKnownLayout(superblock) || blocks <= 0 || blocks > diskBytes / BLOCK_BYTES) {
            throw new IOException("the disk no longer has the ext4 layout that Firepit gave it");
        }
        if ((superblock.getShort(S_STATE) & STATE_ERRORS) != 0) {
            throw new IOException("the guest's kernel has found errors in the filesystem");
        }
        clean = (superblock.getInt(S_FEATURE_INCOMPAT) & INCOMPAT_RECOVER) == 0;
    }

    static boolean hasKnownLayout(ByteBuffer superblock) {
        return superblock.getShort(S_MAGIC) == MAGIC
                && superblock.getInt(S_LOG_BLOCK_SIZE) == 2
                && superblock.getInt(S_FIRST_DATA_BLOCK) == 0
                && superblock.getInt(S_BLOCKS_PER_GROUP) == GROUP_BLOCKS
                && superblock.getShort(S_DESC_SIZE) == DESCRIPTOR_BYTES
                && superblock.getInt(S_FIRST_META_BG) == 0
                && hasFlags(superblock.getInt(S_FEATURE_COMPAT), COMPAT_HAS_JOURNAL, COMPAT_SPARSE_SUPER2)
                && hasFlags(superblock.getInt(S_FEATURE_INCOMPAT), INCOMPAT_META_BG | INCOMPAT_64BIT, 0)
                && hasFlags(superblock.getInt(S_FEATURE_RO_COMPAT), RO_COMPAT_SPARSE_SUPER, RO_COMPAT_BIGALLOC);
    }

    private static boolean hasFlags(int flags, int set, int clear) {
        return (flags & (set | clear)) == set;
    }

    /**
     * Whether the bitmaps are up to date. A freeze empties the journal and then clears the superblock's recovery flag,
     * and a thaw writes the flag back before it lets any writer go on.
     */
    boolean isClean() {
        return clean;
    }

    int groups() {
        return (int) Math.ceilDiv(blocks, GROUP_BLOCKS);
    }

    Group group(int number) throws IOException {
        long first = (long) number * GROUP_BLOCKS;
        int length = (int) Math.min(GROUP_BLOCKS, blocks - first);
        ByteBuffer descriptor = read(descriptorOffset(number), DESCRIPTOR_BYTES);
        int freeBlocks = Short.toUnsignedInt(descriptor.getShort(BG_FREE_BLOCKS_COUNT_LO));
        if ((descriptor.getShort(BG_FLAGS) & BG_BLOCK_UNINIT) != 0) {
            return new Group(List.of(range(first, length)), (long) freeBlocks * BLOCK_BYTES, false, true);
        }
        long bitmapBlock = join(descriptor, BG_BLOCK_BITMAP_LO, BG_BLOCK_BITMAP_HI);
        if (bitmapBlock <= 0 || bitmapBlock >= blocks) {
            throw new IOException("the bitmap of block group %d lies outside the filesystem".formatted(number));
        }
        BitSet free = BitSet.valueOf(read(bitmapBlock * BLOCK_BYTES, BLOCK_BYTES));
        free.flip(0, length);
        free.clear(length, GROUP_BLOCKS);

        var ranges = new ArrayList<ByteRange>();
        int start = free.nextSetBit(0);
        while (start >= 0) {
            int end = free.nextClearBit(start);
            ranges.add(range(first + start, end - start));
            start = free.nextSetBit(end);
        }
        return new Group(ranges, (long) free.cardinality() * BLOCK_BYTES, free.cardinality() == freeBlocks, false);
    }

    /**
     * With meta_bg, each block of descriptors starts the first group that it describes. Of those groups only group 0
     * has a superblock ahead of it, since sparse_super puts the copies in odd groups.
     */
    static long descriptorOffset(int group) {
        int index = group % DESCRIPTORS_PER_BLOCK;
        long block = Math.max(1, (long) (group - index) * GROUP_BLOCKS);
        return block * BLOCK_BYTES + (long) index * DESCRIPTOR_BYTES;
    }

    private static ByteRange range(long firstBlock, long count) {
        return new ByteRange(firstBlock * BLOCK_BYTES, count * BLOCK_BYTES);
    }

    static long join(ByteBuffer fields, int low, int high) {
        return ((long) fields.getInt(high) << Integer.SIZE) | Integer.toUnsignedLong(fields.getInt(low));
    }

    private ByteBuffer read(long offset, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        image.read(bytes, offset);
        return bytes.clear();
    }
}
