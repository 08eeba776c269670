package dev.firepit.vm.machine;

import static dev.firepit.vm.machine.Ext4Bitmaps.BLOCK_BYTES;
import static dev.firepit.vm.machine.Ext4Bitmaps.GROUP_BLOCKS;

import dev.firepit.base.host.ByteRange;
import dev.firepit.vm.machine.Ext4Bitmaps.Image;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Proves from two raw ext4 images that a file or a whole tree is the same in both: its inode has the same bytes, and so
 * does each block that the inode leads to. A guest wrote every byte, so whatever is unusual counts as changed.
 */
final class Ext4Comparison {
    // The offsets and flags are those of the kernel's Documentation/filesystems/ext4.
    private static final int SUPERBLOCK = 1024;
    private static final int S_INODES_COUNT = 0x00;
    private static final int S_BLOCKS_COUNT_LO = 0x04;
    private static final int S_INODES_PER_GROUP = 0x28;
    private static final int S_INODE_SIZE = 0x58;
    private static final int S_FEATURE_INCOMPAT = 0x60;
    private static final int S_FEATURE_RO_COMPAT = 0x64;
    private static final int S_BLOCKS_COUNT_HI = 0x150;
    private static final int BG_INODE_TABLE_LO = 0x08;
    private static final int BG_INODE_TABLE_HI = 0x28;
    private static final int I_MODE = 0x00;
    private static final int I_BLOCKS_LO = 0x1C;
    private static final int I_FLAGS = 0x20;
    private static final int I_BLOCK = 0x28;
    private static final int I_FILE_ACL_LO = 0x68;
    private static final int I_BLOCKS_HIGH = 0x74;
    private static final int I_FILE_ACL_HIGH = 0x76;
    private static final int EH_ENTRIES = 2;
    private static final int EH_DEPTH = 6;
    private static final int EI_LEAF_LO = 4;
    private static final int EI_LEAF_HI = 8;
    private static final int EE_LEN = 4;
    private static final int EE_START_HI = 6;
    private static final int EE_START_LO = 8;
    private static final int REC_LEN = 4;
    private static final int NAME_LEN = 6;
    private static final int NAME = 8;

    private static final int INCOMPAT_EA_INODE = 0x400;
    private static final int RO_COMPAT_ORPHAN_PRESENT = 0x10000;
    private static final int EXTENTS_FL = 0x80000;
    private static final int INLINE_DATA_FL = 0x10000000;
    private static final int TYPE_DIRECTORY = 0x4;
    private static final int TYPE_FILE = 0x8;
    private static final int MAX_INITIALIZED_LENGTH = 32_768;

    private static final int INODE_BYTES = 256;
    private static final int I_BLOCK_BYTES = 60;
    private static final int EXTENT_BYTES = 12;
    private static final int DESCRIPTOR_BYTES = 64;

    /**
     * The parts of a superblock that decide how the kernel reads an inode or finds a name: the inodes per group, the
     * revision, the first inode and the inodes' size, the features and the UUID, the journal's inode, the hash of
     * names, the mount options, the flags, the seed of checksums and the encoding of names.
     */
    private static final List<ByteRange> FORMAT = List.of(
            new ByteRange(S_INODES_PER_GROUP, 4),
            new ByteRange(0x48, 8),
            new ByteRange(0x54, 6),
            new ByteRange(0x5C, 28),
            new ByteRange(0xE0, 4),
            new ByteRange(0xEC, 17),
            new ByteRange(0x100, 4),
            new ByteRange(0x200, 64),
            new ByteRange(0x160, 4),
            new ByteRange(0x270, 4),
            new ByteRange(0x27C, 4));

    private static final int MAX_EXTENT_DEPTH = 5;
    private static final int MAX_FOLDER_DEPTH = 128;
    private static final int CACHED_TABLE_BLOCKS = 1024;

    /** Tells whether both images have the same bytes in a range. */
    interface Blocks {
        boolean areSame(ByteRange range) throws IOException;
    }

    private final Image before;
    private final Image after;
    private final Blocks blocks;
    private final long blockCount;
    private final long inodeCount;
    private final int inodesPerGroup;
    private final BitSet visited = new BitSet();
    private final BitSet unchanged = new BitSet();
    private final Map<Integer, Long> tables = new HashMap<>();
    private final LinkedHashMap<Long, ByteBuffer> tableBlocks = new LinkedHashMap<>();

    /** No block of a sound filesystem has two owners, so this bounds the work that a forged one can cause. */
    private long blocksLeft;

    private Ext4Comparison(Image before, Image after, Blocks blocks, long blockCount, long inodeCount, int perGroup) {
        this.before = before;
        this.after = after;
        this.blocks = blocks;
        this.blockCount = blockCount;
        this.inodeCount = inodeCount;
        inodesPerGroup = perGroup;
        blocksLeft = blockCount;
    }

    /** The result is empty unless both have the layout that Firepit gives its disks, and descend from one disk. */
    static Optional<Ext4Comparison> of(Image before, Image after, long shorterBytes, Blocks blocks) throws IOException {
        ByteBuffer first = read(before, SUPERBLOCK, SUPERBLOCK);
        ByteBuffer second = read(after, SUPERBLOCK, SUPERBLOCK);
        for (ByteBuffer superblock : List.of(first, second)) {
            // This flag says only that a deleted file was still open.
            superblock.putInt(S_FEATURE_RO_COMPAT, superblock.getInt(S_FEATURE_RO_COMPAT) & ~RO_COMPAT_ORPHAN_PRESENT);
        }
        int perGroup = first.getInt(S_INODES_PER_GROUP);
        long blockCount = Math.min(
                Ext4Bitmaps.join(first, S_BLOCKS_COUNT_LO, S_BLOCKS_COUNT_HI),
                Ext4Bitmaps.join(second, S_BLOCKS_COUNT_LO, S_BLOCKS_COUNT_HI));
        long inodeCount = Math.min(u32(first, S_INODES_COUNT), u32(second, S_INODES_COUNT));
        boolean usual = Ext4Bitmaps.hasKnownLayout(first)
                && Ext4Bitmaps.hasKnownLayout(second)
                && FORMAT.stream().allMatch(field -> slice(first, field).equals(slice(second, field)))
                && first.getShort(S_INODE_SIZE) == INODE_BYTES
                && (first.getInt(S_FEATURE_INCOMPAT) & INCOMPAT_EA_INODE) == 0
                && perGroup > 0
                && perGroup <= GROUP_BLOCKS
                && blockCount > 1
                && blockCount <= shorterBytes / BLOCK_BYTES
                && inodeCount <= Math.min(Integer.MAX_VALUE, Math.ceilDiv(blockCount, GROUP_BLOCKS) * perGroup);
        return usual
                ? Optional.of(new Ext4Comparison(before, after, blocks, blockCount, inodeCount, perGroup))
                : Optional.empty();
    }

    boolean isUnchanged(long inode) throws IOException {
        return isUnchanged(inode, 0);
    }

    private boolean isUnchanged(long inode, int depth) throws IOException {
        if (inode < 1 || inode > inodeCount || depth > MAX_FOLDER_DEPTH) {
            return false;
        }
        int index = (int) (inode - 1);
        if (!visited.get(index)) {
            // Until the answer is known it counts as changed, which ends a folder that holds itself.
            visited.set(index);
            Optional<ByteBuffer> bytes = sameInode(index);
            unchanged.set(index, bytes.isPresent() && hasSameBlocks(bytes.get(), depth));
        }
        return unchanged.get(index);
    }

    /** Returns the inode's bytes, if they are the same in both images. */
    private Optional<ByteBuffer> sameInode(int index) throws IOException {
        long table = sameTable(index / inodesPerGroup);
        long offset = table * BLOCK_BYTES + (long) (index % inodesPerGroup) * INODE_BYTES;
        if (table == 0 || offset >= blockCount * BLOCK_BYTES || !blocks.areSame(new ByteRange(offset, INODE_BYTES))) {
            return Optional.empty();
        }
        long block = offset / BLOCK_BYTES;
        ByteBuffer cached = tableBlocks.get(block);
        if (cached == null) {
            cached = readBlock(block);
            tableBlocks.put(block, cached);
            if (tableBlocks.size() > CACHED_TABLE_BLOCKS) {
                tableBlocks.pollFirstEntry();
            }
        }
        return Optional.of(slice(cached, new ByteRange(offset % BLOCK_BYTES, INODE_BYTES)));
    }

    /** Returns the first block of the group's inode table, or 0 unless both images have it in the same place. */
    private long sameTable(int group) throws IOException {
        Long table = tables.get(group);
        if (table == null) {
            long first = tableOf(before, group);
            table = first > 0 && first < blockCount && first == tableOf(after, group) ? first : 0;
            tables.put(group, table);
        }
        return table;
    }

    private static long tableOf(Image image, int group) throws IOException {
        ByteBuffer descriptor = read(image, Ext4Bitmaps.descriptorOffset(group), DESCRIPTOR_BYTES);
        return Ext4Bitmaps.join(descriptor, BG_INODE_TABLE_LO, BG_INODE_TABLE_HI);
    }

    private boolean hasSameBlocks(ByteBuffer inode, int depth) throws IOException {
        int type = u16(inode, I_MODE) >> 12;
        int flags = inode.getInt(I_FLAGS);
        long attributes = u48(inode, I_FILE_ACL_LO, I_FILE_ACL_HIGH);
        // Files with the same extended attributes share one block of them.
        if (type == 0 || (flags & INLINE_DATA_FL) != 0 || (attributes != 0 && !areSame(attributes, 1))) {
            return false;
        }
        if ((flags & EXTENTS_FL) == 0) {
            // A short link, a device, a pipe or a socket, all of which is in the inode.
            return type != TYPE_FILE && type != TYPE_DIRECTORY && u48(inode, I_BLOCKS_LO, I_BLOCKS_HIGH) == 0;
        }
        ByteBuffer root = slice(inode, new ByteRange(I_BLOCK, I_BLOCK_BYTES));
        int height = u16(root, EH_DEPTH);
        return height <= MAX_EXTENT_DEPTH && hasSameExtents(root, height, type == TYPE_DIRECTORY, depth);
    }

    private boolean hasSameExtents(ByteBuffer node, int height, boolean folder, int depth) throws IOException {
        int count = u16(node, EH_ENTRIES);
        boolean same = u16(node, EH_DEPTH) == height && (count + 1) * EXTENT_BYTES <= node.limit();
        for (int at = EXTENT_BYTES; same && at <= count * EXTENT_BYTES; at += EXTENT_BYTES) {
            if (height > 0) {
                long child = u48(node, at + EI_LEAF_LO, at + EI_LEAF_HI);
                same = claim(child, 1) && hasSameExtents(readBlock(child), height - 1, folder, depth);
                continue;
            }
            long start = u48(node, at + EE_START_LO, at + EE_START_HI);
            int length = u16(node, at + EE_LEN);
            // A file's unwritten extent reads as zeros, whatever its blocks hold.
            same = length > MAX_INITIALIZED_LENGTH ? !folder : claim(start, length);
            for (int i = 0; same && folder && i < length; i++) {
                same = hasSameEntries(readBlock(start + i), depth);
            }
        }
        return same;
    }

    /** The index of a large folder poses as empty entries, so every block reads as a plain list. */
    private boolean hasSameEntries(ByteBuffer block, int depth) throws IOException {
        int at = 0;
        while (at < BLOCK_BYTES) {
            int length = at + NAME <= BLOCK_BYTES ? u16(block, at + REC_LEN) : 0;
            if (length < NAME || at + length > BLOCK_BYTES) {
                return false;
            }
            long inode = u32(block, at);
            if (inode != 0 && !isDots(block, at, length) && !isUnchanged(inode, depth + 1)) {
                return false;
            }
            at += length;
        }
        return true;
    }

    private static boolean isDots(ByteBuffer block, int entry, int entryLength) {
        int length = block.get(entry + NAME_LEN);
        return (length == 1 || length == 2)
                && NAME + length <= entryLength
                && block.get(entry + NAME) == '.'
                && block.get(entry + NAME + length - 1) == '.';
    }

    /** Like {@link #areSame}, for blocks that only one inode may own. */
    private boolean claim(long first, int count) throws IOException {
        blocksLeft -= Math.max(1, count);
        return blocksLeft >= 0 && areSame(first, count);
    }

    private boolean areSame(long first, int count) throws IOException {
        return first + count <= blockCount
                && blocks.areSame(new ByteRange(first * BLOCK_BYTES, (long) count * BLOCK_BYTES));
    }

    private ByteBuffer readBlock(long block) throws IOException {
        return read(after, block * BLOCK_BYTES, BLOCK_BYTES);
    }

    private static ByteBuffer read(Image image, long offset, int length) throws IOException {
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        image.read(bytes, offset);
        return bytes.clear();
    }

    private static ByteBuffer slice(ByteBuffer bytes, ByteRange part) {
        return bytes.slice((int) part.offset(), (int) part.length()).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static int u16(ByteBuffer bytes, int at) {
        return Short.toUnsignedInt(bytes.getShort(at));
    }

    private static long u32(ByteBuffer bytes, int at) {
        return Integer.toUnsignedLong(bytes.getInt(at));
    }

    private static long u48(ByteBuffer bytes, int low, int high) {
        return ((long) u16(bytes, high) << Integer.SIZE) | u32(bytes, low);
    }
}
