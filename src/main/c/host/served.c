/* The calls that a file server needs beyond those in confined.c. */
#include "jni_support.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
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

NATIVE(jint, ServedFiles, pathOfInode, jint fd, jlong inode, jbyteArray into) {
    struct statfs filesystem;
    if (fstatfs(fd, &filesystem) < 0) return -errno;
    if (filesystem.f_type != BTRFS_SUPER_MAGIC) return -ENOTTY;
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
