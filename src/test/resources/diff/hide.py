"""Edits files under /w in ways that leave their times as they were. It runs as root in a test's own sandbox.

The argument names a step. The offsets are those of the kernel's Documentation/filesystems/ext4.
"""

import contextlib
import mmap
import os
import struct
import subprocess
import sys

BLOCK = 4096

DEVICE = subprocess.check_output(["findmnt", "-no", "SOURCE", "/"], text=True).strip()
disk = os.open(DEVICE, os.O_RDWR)
superblock = os.pread(disk, 1024, 1024)


def u32(data, offset):
    return struct.unpack_from("<I", data, offset)[0]


def crc32c(crc, data):
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


def inode_offset(path):
    group, index = divmod(os.lstat(path).st_ino - 1, u32(superblock, 0x28))
    descriptor = max(1, (group - group % 64) * 32768) * BLOCK + group % 64 * 64
    return u32(os.pread(disk, 64, descriptor), 8) * BLOCK + index * 256


def inode(path):
    return os.pread(disk, 256, inode_offset(path))


def first_block(path):
    """The first block of data, or of the tree of extents if the inode has no room for them."""
    raw = inode(path)
    return u32(raw, 0x28 + (16 if raw[0x28 + 6] else 20)) * BLOCK


@contextlib.contextmanager
def same_inode(path):
    before, offset = inode(path), inode_offset(path)
    yield
    os.pwrite(disk, before, offset)


@contextlib.contextmanager
def metadata_of(path):
    """Yields a folder's entries or a file's extents for editing, and gives them a valid checksum."""
    block = bytearray(os.pread(disk, BLOCK, first_block(path)))
    yield block
    has_seed = u32(superblock, 0x60) & 0x2000
    seed = u32(superblock, 0x270) if has_seed else crc32c(0xFFFFFFFF, superblock[0x68:0x78])
    seed = crc32c(seed, struct.pack("<II", os.lstat(path).st_ino, u32(inode(path), 0x64)))
    covered = BLOCK - (12 if os.path.isdir(path) else 4)
    struct.pack_into("<I", block, BLOCK - 4, crc32c(seed, block[:covered]))
    os.pwrite(disk, block, first_block(path))


def write(path, content, offset=0):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    file = os.open(path, os.O_WRONLY | os.O_CREAT, 0o644)
    os.pwrite(file, content, offset)
    os.close(file)


def prepare():
    for path in "times data journal/old capability renamed/name swapped/name typed/folder/file kept other".split():
        write("/w/" + path, b"new\n" if path == "other" else b"old\n")
    os.symlink("/old" * 20, "/w/link")
    for block in range(8):
        write("/w/extents", b"old\n", 16 * block * BLOCK)


def forge():
    with same_inode("/w/times"):
        write("/w/times", b"new\n")
        os.sync()
    os.pwrite(disk, b"new\n", first_block("/w/data"))
    os.pwrite(disk, b"/new", first_block("/w/link"))
    with metadata_of("/w/extents") as block:
        struct.pack_into("<I", block, 20, first_block("/w/other") // BLOCK)
    with metadata_of("/w/renamed") as block:
        block[block.index(b"name")] = ord("g")
    with metadata_of("/w/swapped") as block:
        struct.pack_into("<I", block, block.index(b"name") - 8, os.lstat("/w/other").st_ino)
    with metadata_of("/w/typed") as block:
        block[block.index(b"folder") - 1] = 1
    write("/w/typed/folder/file", b"new\n")
    os.setxattr("/w/capability", "security.capability", struct.pack("<5I", 0x02000001, 1 << 7, 0, 0, 0))


def journal():
    """Leaves a folder's new entry only in the journal, from which the next mount copies it."""
    page = mmap.mmap(-1, BLOCK)
    page.write(os.pread(disk, BLOCK, first_block("/w/journal")))
    with same_inode("/w/journal"), same_inode("/w/journal/old"):
        os.rename("/w/journal/old", "/w/journal/new")
    os.sync()
    os.pwrite(os.open(DEVICE, os.O_WRONLY | os.O_DIRECT), page, first_block("/w/journal"))


def unlist():
    """Damages the entry ahead of a new file's. That file still opens, but a listing leaves it out."""
    write("/w/unlisted/damaged", b"")
    write("/w/unlisted/hidden", b"new\n")
    os.sync()
    with metadata_of("/w/unlisted") as block:
        struct.pack_into("<I", block, block.index(b"damaged") - 8, 0xFFFFFFFF)


{step.__name__: step for step in (prepare, forge, journal, unlist)}[sys.argv[1]]()
os.fsync(disk)
