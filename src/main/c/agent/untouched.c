// Tells from the raw ext4 images that a file or a whole tree is as it was. Looking up every file twice through the
// kernel is very slow under emulation. Whatever is unusual here counts as touched, and takes that way.
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "diff.h"

// Offsets and numbers from the kernel's Documentation/filesystems/ext4.
enum {
    SUPERBLOCK = 1024,
    SUPER_INODES = 0x00,
    SUPER_LOG_BLOCK = 0x18,
    SUPER_BLOCKS_PER_GROUP = 0x20,
    SUPER_INODES_PER_GROUP = 0x28,
    SUPER_INODE_SIZE = 0x58,
    SUPER_COMPAT = 0x5C,
    SUPER_INCOMPAT = 0x60,
    SUPER_RO_COMPAT = 0x64,
    SUPER_DESCRIPTOR_SIZE = 0xFE,
    SUPER_FIRST_META_GROUP = 0x104,
    COMPAT_SPARSE_SUPER2 = 0x200,
    INCOMPAT_META_BG = 0x10,
    INCOMPAT_64BIT = 0x80,
    RO_COMPAT_SPARSE_SUPER = 0x1,
    GROUP_TABLE_LOW = 0x08,
    GROUP_TABLE_HIGH = 0x28,
    INODE_FLAGS = 0x20,
    INODE_EXTENTS = 0x28,
    FLAG_EXTENTS = 0x80000,
    EXTENT = 12, // The header, which comes first, is as long.
    HEADER_COUNT = 2,
    HEADER_DEPTH = 6,
    EXTENT_LENGTH = 4,
    EXTENT_HIGH = 6,
    EXTENT_LOW = 8,
    ENTRY_LENGTH = 4,
    ENTRY_NAME_LENGTH = 6,
    ENTRY_NAME = 8,
};

enum { LOG_BLOCK = 2, BLOCK = 4096, INODE = 256, DESCRIPTOR = 64, EXTENTS_IN_INODE = 4 };

enum { GROUP_BLOCKS = 8 * BLOCK, META_GROUP = BLOCK / DESCRIPTOR };

enum { BATCH = CHUNK / INODE, DEEPEST = 64 };

enum verdict { UNREAD, TOUCHED, UNTOUCHED, SAME_FOLDER /* What it holds isn't known yet. */ };

struct inodes {
    int devices[SIDES];
    uint32_t count, per_group;
    uint8_t tables[SIDES][CHUNK];
    uint8_t verdicts[]; // By inode number, less one.
};

// Little-endian, like the only CPU that this runs on.
static uint32_t u32_at(const uint8_t *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static uint16_t u16_at(const uint8_t *at) { return at[0] | at[1] << 8; }

static bool read_at(int device, void *buffer, size_t length, uint64_t offset) {
    return pread(device, buffer, length, offset) == (ssize_t)length;
}

// The layout that the guest image is made with.
static bool is_usual(const uint8_t *super) {
    uint32_t incompat = u32_at(super + SUPER_INCOMPAT);
    return u32_at(super + SUPER_LOG_BLOCK) == LOG_BLOCK && u32_at(super + SUPER_BLOCKS_PER_GROUP) == GROUP_BLOCKS &&
           u16_at(super + SUPER_INODE_SIZE) == INODE && u16_at(super + SUPER_DESCRIPTOR_SIZE) == DESCRIPTOR &&
           (incompat & INCOMPAT_64BIT) && (incompat & INCOMPAT_META_BG) &&
           u32_at(super + SUPER_FIRST_META_GROUP) == 0 && (u32_at(super + SUPER_RO_COMPAT) & RO_COMPAT_SPARSE_SUPER) &&
           !(u32_at(super + SUPER_COMPAT) & COMPAT_SPARSE_SUPER2);
}

// A meta group's descriptors fill its first block. Of those blocks, only the disk's first has a superblock instead.
static uint64_t descriptor_offset(uint64_t group) {
    uint64_t block = group < META_GROUP ? 1 : (group - group % META_GROUP) * GROUP_BLOCKS;
    return block * BLOCK + group % META_GROUP * DESCRIPTOR;
}

struct inodes *inodes_open(const int devices[SIDES]) {
    uint32_t count = UINT32_MAX, per_group[SIDES];
    for (int side = 0; side < SIDES; side++) {
        uint8_t super[SUPERBLOCK];
        if (!read_at(devices[side], super, sizeof super, SUPERBLOCK) || !is_usual(super)) return NULL;
        count = MIN(count, u32_at(super + SUPER_INODES));
        per_group[side] = u32_at(super + SUPER_INODES_PER_GROUP);
    }
    if (per_group[BEFORE] != per_group[AFTER] || per_group[AFTER] == 0 || count % per_group[AFTER] != 0) return NULL;
    struct inodes *inodes = calloc(1, sizeof *inodes + count);
    if (!inodes) return NULL;
    memcpy(inodes->devices, devices, sizeof inodes->devices);
    inodes->count = count;
    inodes->per_group = per_group[AFTER];
    return inodes;
}

// The inodes must be of one group.
static bool read_inodes(const struct inodes *inodes, enum side side, uint32_t first, uint32_t count, uint8_t *into) {
    uint8_t group[DESCRIPTOR];
    if (!read_at(inodes->devices[side], group, sizeof group, descriptor_offset(first / inodes->per_group)))
        return false;
    uint64_t table = (uint64_t)u32_at(group + GROUP_TABLE_HIGH) << 32 | u32_at(group + GROUP_TABLE_LOW);
    uint64_t offset = table * BLOCK + (uint64_t)(first % inodes->per_group) * INODE;
    return table != 0 && read_at(inodes->devices[side], into, (size_t)count * INODE, offset);
}

static void judge_batch(struct inodes *inodes, uint32_t index) {
    uint32_t first = index - index % inodes->per_group % BATCH;
    uint32_t count = MIN(BATCH, inodes->per_group - first % inodes->per_group);
    bool readable = read_inodes(inodes, BEFORE, first, count, inodes->tables[BEFORE]) &&
                    read_inodes(inodes, AFTER, first, count, inodes->tables[AFTER]);
    for (uint32_t i = 0; i < count; i++) {
        const uint8_t *inode = inodes->tables[AFTER] + i * INODE;
        bool same = readable && u16_at(inode) != 0 && memcmp(inodes->tables[BEFORE] + i * INODE, inode, INODE) == 0;
        inodes->verdicts[first + i] = !same ? TOUCHED : S_ISDIR(u16_at(inode)) ? SAME_FOLDER : UNTOUCHED;
    }
}

static bool is_untouched_at(struct inodes *inodes, uint64_t number, int depth);

// The index of a large folder poses as empty entries, so every block reads as a plain list.
static bool are_entries_untouched(struct inodes *inodes, const uint8_t *block, int depth) {
    for (size_t at = 0, length; at < BLOCK; at += length) {
        const uint8_t *entry = block + at;
        length = at + ENTRY_NAME <= BLOCK ? u16_at(entry + ENTRY_LENGTH) : 0;
        if (length < ENTRY_NAME || at + length > BLOCK || entry[ENTRY_NAME_LENGTH] > length - ENTRY_NAME) return false;
        size_t name_length = entry[ENTRY_NAME_LENGTH];
        bool dots = name_length <= 2 && memcmp(entry + ENTRY_NAME, "..", name_length) == 0;
        if (u32_at(entry) != 0 && !dots && !is_untouched_at(inodes, u32_at(entry), depth + 1)) return false;
    }
    return true;
}

// A folder with the same inode has the same entries, so one side's will do.
static bool are_contents_untouched(struct inodes *inodes, uint32_t index, int depth) {
    uint8_t inode[INODE];
    const uint8_t *header = inode + INODE_EXTENTS;
    if (depth == DEEPEST || !read_inodes(inodes, AFTER, index, 1, inode) ||
        !(u32_at(inode + INODE_FLAGS) & FLAG_EXTENTS) || u16_at(header + HEADER_DEPTH) != 0 ||
        u16_at(header + HEADER_COUNT) > EXTENTS_IN_INODE)
        return false;
    uint8_t *block = malloc(BLOCK);
    bool untouched = block != NULL;
    for (int i = 1; untouched && i <= u16_at(header + HEADER_COUNT); i++) {
        const uint8_t *extent = header + i * EXTENT;
        uint64_t start = (uint64_t)u16_at(extent + EXTENT_HIGH) << 32 | u32_at(extent + EXTENT_LOW);
        for (int n = 0; untouched && n < u16_at(extent + EXTENT_LENGTH); n++)
            untouched = read_at(inodes->devices[AFTER], block, BLOCK, (start + n) * BLOCK) &&
                        are_entries_untouched(inodes, block, depth);
    }
    free(block);
    return untouched;
}

static bool is_untouched_at(struct inodes *inodes, uint64_t number, int depth) {
    if (number == 0 || number > inodes->count) return false;
    uint32_t index = number - 1;
    uint8_t *verdict = &inodes->verdicts[index];
    if (*verdict == UNREAD) judge_batch(inodes, index);
    if (*verdict == SAME_FOLDER) {
        *verdict = TOUCHED; // Meanwhile, in case it holds itself.
        if (are_contents_untouched(inodes, index, depth)) *verdict = UNTOUCHED;
    }
    return *verdict == UNTOUCHED;
}

bool is_untouched(struct inodes *inodes, uint64_t number) { return inodes && is_untouched_at(inodes, number, 0); }
