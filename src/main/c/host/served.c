/* The calls that a file server needs beyond those in confined.c. */
#include "jni_support.h"

#include <endian.h>
#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <linux/magic.h>
#include <search.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The C library has wrappers for these two calls only from version 2.36 on. */
NATIVE(jint, ServedFiles, bind, jint folder, jboolean read_only) {
    int mount = or_errno(syscall(SYS_open_tree, folder, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH));
    if (mount < 0) return mount;
    struct mount_attr limits = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOEXEC |
                                            MOUNT_ATTR_NOSYMFOLLOW | (read_only ? MOUNT_ATTR_RDONLY : 0),
                                .propagation = MS_PRIVATE};
    int result = or_errno(syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH, &limits, sizeof limits));
    if (result == 0) return mount;
    close(mount);
    return result;
}

/* A hash of the kernel's own handle, which holds the inode's generation. Nothing is ever opened by such a handle. */
NATIVE(jlong, ServedFiles, handleHash, jint fd) {
    union {
        struct file_handle handle;
        char room[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    } found = {.handle.handle_bytes = MAX_HANDLE_SZ};
    int mount;
    if (name_to_handle_at(fd, "", &found.handle, &mount, AT_EMPTY_PATH) < 0)
        return errno == EOPNOTSUPP || errno == EOVERFLOW ? 0 : -errno;
    /* The handles of FUSE, which have these types, can differ from one host to the next. */
    if (found.handle.handle_type == 0x81 || found.handle.handle_type == 0x82) return 0;
    uint64_t fnv = 0xcbf29ce484222325;
    for (unsigned i = 0; i < found.handle.handle_bytes; i++) fnv = (fnv ^ found.handle.f_handle[i]) * 0x100000001b3;
    return fnv >> 1;
}

static int check_btrfs(int fd) {
    struct statfs filesystem;
    return fstatfs(fd, &filesystem) < 0 ? -errno : filesystem.f_type == BTRFS_SUPER_MAGIC;
}

NATIVE(jint, ServedFiles, checkBtrfs, jint fd) { return check_btrfs(fd); }

static int compare_addresses(const void *a, const void *b) {
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void free_nothing(void *address) { (void)address; }

/* An extent counts whole when it is first seen, and each part that the file refers to is taken off. */
static int64_t unreferenced_in(const char *item, size_t length, void **seen) {
    struct btrfs_file_extent_item extent;
    if (length < sizeof extent) return 0;
    memcpy(&extent, item, sizeof extent);
    int64_t whole = le64toh(extent.disk_num_bytes), part = le64toh(extent.num_bytes);
    if (extent.type == BTRFS_FILE_EXTENT_INLINE || extent.compression || part >= whole) return 0;
    void *address = (void *)(uintptr_t)le64toh(extent.disk_bytenr);
    if (tfind(address, seen, compare_addresses)) return -part;
    tsearch(address, seen, compare_addresses);
    return whole - part;
}

NATIVE(jlong, ServedFiles, unreferencedBytes, jint fd, jlong inode) {
    struct btrfs_ioctl_search_args search = {.key = {.min_objectid = inode,
                                                     .max_objectid = inode,
                                                     .min_type = BTRFS_EXTENT_DATA_KEY,
                                                     .max_type = BTRFS_EXTENT_DATA_KEY,
                                                     .max_offset = UINT64_MAX,
                                                     .max_transid = UINT64_MAX}};
    void *seen = NULL;
    int64_t bytes = 0;
    int result;
    do {
        search.key.nr_items = UINT32_MAX;
        result = or_errno(ioctl(fd, BTRFS_IOC_TREE_SEARCH, &search));
        const char *next = search.buf;
        for (unsigned i = 0; result == 0 && i < search.key.nr_items; i++) {
            struct btrfs_ioctl_search_header header;
            memcpy(&header, next, sizeof header);
            bytes += unreferenced_in(next + sizeof header, header.len, &seen);
            next += sizeof header + header.len;
            search.key.min_offset = header.offset + 1;
        }
    } while (result == 0 && search.key.nr_items > 0);
    tdestroy(seen, free_nothing);
    return result < 0 ? result : bytes < 0 ? 0 : bytes;
}

NATIVE(jint, ServedFiles, pathOfInode, jint fd, jlong inode, jbyteArray into) {
    int on_btrfs = check_btrfs(fd);
    if (on_btrfs <= 0) return on_btrfs < 0 ? on_btrfs : -ENOTTY;
    struct btrfs_ioctl_ino_lookup_args arguments = {.objectid = inode};
    if (ioctl(fd, BTRFS_IOC_INO_LOOKUP, &arguments) < 0) return -errno;
    int length = strnlen(arguments.name, sizeof arguments.name);
    (*env)->SetByteArrayRegion(env, into, 0, length, (jbyte *)arguments.name);
    return length;
}

NATIVE(jint, ServedFiles, setTimesToNow, jint fd, jboolean accessed, jboolean modified) {
    struct timespec times[] = {{0, accessed ? UTIME_NOW : UTIME_OMIT}, {0, modified ? UTIME_NOW : UTIME_OMIT}};
    return or_errno(utimensat(fd, "", times, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
}

/* The array has the lock's type, start and length, and gets them back as fcntl has left them. */
NATIVE(jint, ServedFiles, controlLock, jint fd, jint command, jlongArray array) {
    jlong fields[3];
    (*env)->GetLongArrayRegion(env, array, 0, 3, fields);
    struct flock lock = {.l_type = fields[0], .l_whence = SEEK_SET, .l_start = fields[1], .l_len = fields[2]};
    if (TEMP_FAILURE_RETRY(fcntl(fd, command, &lock)) < 0) return errno == EACCES ? -EAGAIN : -errno;
    (*env)->SetLongArrayRegion(env, array, 0, 3, (jlong[]){lock.l_type, lock.l_start, lock.l_len});
    return 0;
}

NATIVE(jlong, ServedFiles, maxOpenFiles) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) < 0 ? 0 : (jlong)limit.rlim_cur;
}
