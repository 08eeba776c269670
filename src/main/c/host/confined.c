/* Calls on files that a guest can change at any moment. Each starts from a descriptor, and none follows a link. */
#include "jni_support.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/btrfs.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Copies a Java array into a C string called `text`, or returns from the calling function if it doesn't fit. */
#define STRING(text, array, size)                                                                                      \
    char text[size];                                                                                                   \
    if (!copy_string(env, array, text, size)) return -ENAMETOOLONG

#define NAME(text, array) STRING(text, array, NAME_MAX + 1)

static int copy_string(JNIEnv *env, jbyteArray array, char *text, jsize size) {
    jsize length = (*env)->GetArrayLength(env, array);
    if (length >= size) return 0;
    (*env)->GetByteArrayRegion(env, array, 0, length, (jbyte *)text);
    text[length] = 0;
    return 1;
}

/* This path leads to the very file that the descriptor has open, even if that is a symbolic link. */
#define PROC_PATH(text, fd)                                                                                            \
    char text[32];                                                                                                     \
    snprintf(text, sizeof text, "/proc/self/fd/%d", fd)

static int open_beneath(int folder, const char *path, int flags, int mode) {
    struct open_how how = {.flags = flags | O_NOFOLLOW | O_CLOEXEC,
                           .mode = mode,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV};
    return or_errno(syscall(SYS_openat2, folder, path, &how, sizeof how));
}

NATIVE(jint, ConfinedCalls, lookUp, jint folder, jbyteArray array) {
    STRING(path, array, PATH_MAX);
    return open_beneath(folder, path, O_PATH, 0);
}

NATIVE(jint, ConfinedCalls, create, jint folder, jbyteArray array) {
    NAME(name, array);
    return open_beneath(folder, name, O_RDWR | O_CREAT | O_EXCL, 0600);
}

/* Opening a pipe could block, and opening a device could do anything, so the type is checked on the open inode. */
NATIVE(jint, ConfinedCalls, reopen, jint fd, jboolean writable) {
    struct stat status;
    if (fstat(fd, &status) < 0) return -errno;
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) return -EINVAL;
    PROC_PATH(path, fd);
    return or_errno(open(path, (writable ? O_RDWR : O_RDONLY) | O_NOATIME | O_CLOEXEC));
}

/* An empty name stands for the descriptor's own file. */
NATIVE(jint, ConfinedCalls, status, jint fd, jbyteArray array, jlongArray into) {
    NAME(name, array);
    struct stat s;
    if (fstatat(fd, name, &s, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW) < 0) return -errno;
    jlong fields[] = {s.st_dev,         s.st_ino,          s.st_mode,        s.st_nlink,       s.st_uid,
                      s.st_gid,         s.st_size,         s.st_blocks,      s.st_atim.tv_sec, s.st_atim.tv_nsec,
                      s.st_mtim.tv_sec, s.st_mtim.tv_nsec, s.st_ctim.tv_sec, s.st_ctim.tv_nsec};
    (*env)->SetLongArrayRegion(env, into, 0, sizeof fields / sizeof *fields, fields);
    return 0;
}

NATIVE(jint, ConfinedCalls, makeFolder, jint folder, jbyteArray array) {
    NAME(name, array);
    return or_errno(mkdirat(folder, name, 0700));
}

NATIVE(jint, ConfinedCalls, makeSpecial, jint folder, jbyteArray array, jint type) {
    NAME(name, array);
    if (type != S_IFIFO && type != S_IFSOCK) return -EPERM;
    return or_errno(mknodat(folder, name, type | 0600, 0));
}

NATIVE(jint, ConfinedCalls, makeSymlink, jint folder, jbyteArray array, jbyteArray target_array) {
    NAME(name, array);
    STRING(target, target_array, PATH_MAX);
    return or_errno(symlinkat(target, folder, name));
}

NATIVE(jint, ConfinedCalls, readSymlink, jint fd, jbyteArray into) {
    char target[PATH_MAX];
    int length = or_errno(readlinkat(fd, "", target, sizeof target));
    if (length > 0) (*env)->SetByteArrayRegion(env, into, 0, length, (jbyte *)target);
    return length;
}

NATIVE(jint, ConfinedCalls, link, jint fd, jint folder, jbyteArray array) {
    NAME(name, array);
    PROC_PATH(path, fd);
    return or_errno(linkat(AT_FDCWD, path, folder, name, AT_SYMLINK_FOLLOW));
}

NATIVE(jint, ConfinedCalls, rename, jint from, jbyteArray old_array, jint to, jbyteArray new_array) {
    NAME(old_name, old_array);
    NAME(new_name, new_array);
    return or_errno(renameat(from, old_name, to, new_name));
}

NATIVE(jint, ConfinedCalls, remove, jint folder, jbyteArray array, jboolean is_folder) {
    NAME(name, array);
    return or_errno(unlinkat(folder, name, is_folder ? AT_REMOVEDIR : 0));
}

NATIVE(jint, ConfinedCalls, list, jint fd, jlong position, jbyteArray into) {
    char entries[8192] __attribute__((aligned(8)));
    if (position >= 0 && lseek(fd, position, SEEK_SET) < 0) return -errno;
    int length = or_errno(syscall(SYS_getdents64, fd, entries, sizeof entries));
    if (length > 0) (*env)->SetByteArrayRegion(env, into, 0, length, (jbyte *)entries);
    return length;
}

NATIVE(jint, ConfinedCalls, setMode, jint fd, jint mode) {
    struct stat status;
    if (fstat(fd, &status) < 0) return -errno;
    if (S_ISLNK(status.st_mode)) return 0;
    PROC_PATH(path, fd);
    return or_errno(chmod(path, mode & 07777));
}

NATIVE(jint, ConfinedCalls, setOwner, jint fd, jint uid, jint gid) {
    return or_errno(fchownat(fd, "", uid, gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
}

NATIVE(jint, ConfinedCalls, setTimes, jint fd, jlong a_seconds, jint a_nanos, jlong m_seconds, jint m_nanos) {
    struct timespec times[] = {{a_seconds, a_nanos}, {m_seconds, m_nanos}};
    PROC_PATH(path, fd);
    return or_errno(utimensat(AT_FDCWD, path, times, 0));
}

NATIVE(jint, ConfinedCalls, setLength, jint fd, jlong length) { return or_errno(ftruncate(fd, length)); }

NATIVE(jint, ConfinedCalls, sync, jint fd, jboolean filesystem) {
    return or_errno(filesystem ? syncfs(fd) : fsync(fd));
}

static int transfer(int fd, char *bytes, int length, long offset, int writing) {
    return or_errno(TEMP_FAILURE_RETRY(writing ? pwrite(fd, bytes, length, offset) : pread(fd, bytes, length, offset)));
}

NATIVE(jint, ConfinedCalls, transferDirect, jint fd, jobject buffer, jint start, jint length, jlong offset,
       jboolean writing) {
    char *bytes = (*env)->GetDirectBufferAddress(env, buffer);
    return bytes ? transfer(fd, bytes + start, length, offset, writing) : -EFAULT;
}

NATIVE(jint, ConfinedCalls, transferArray, jint fd, jbyteArray array, jint start, jint length, jlong offset,
       jboolean writing) {
    char *bytes = malloc(length + 1L);
    if (!bytes) return -ENOMEM;
    if (writing) (*env)->GetByteArrayRegion(env, array, start, length, (jbyte *)bytes);
    int count = transfer(fd, bytes, length, offset, writing);
    if (!writing && count > 0) (*env)->SetByteArrayRegion(env, array, start, count, (jbyte *)bytes);
    free(bytes);
    return count;
}

NATIVE(jlong, ConfinedCalls, copyRange, jint from, jint to, jlong offset, jlong length) {
    off64_t in = offset, out = offset;
    return or_errno(copy_file_range(from, &in, to, &out, length, 0));
}

NATIVE(jint, ConfinedCalls, space, jint fd, jlongArray into) {
    struct statvfs s;
    if (fstatvfs(fd, &s) < 0) return -errno;
    jlong fields[] = {s.f_blocks * s.f_frsize, s.f_bavail * s.f_frsize};
    (*env)->SetLongArrayRegion(env, into, 0, 2, fields);
    return 0;
}

/* Makes an empty subvolume if `source` is negative, and otherwise a snapshot of that one. */
NATIVE(jint, ConfinedCalls, makeSubvolume, jint folder, jbyteArray array, jint source) {
    struct btrfs_ioctl_vol_args_v2 arguments = {.fd = source};
    if (!copy_string(env, array, arguments.name, NAME_MAX + 1)) return -ENAMETOOLONG;
    return or_errno(ioctl(folder, source < 0 ? BTRFS_IOC_SUBVOL_CREATE_V2 : BTRFS_IOC_SNAP_CREATE_V2, &arguments));
}

NATIVE(jint, ConfinedCalls, deleteSubvolume, jint folder, jbyteArray array) {
    struct btrfs_ioctl_vol_args arguments = {0};
    if (!copy_string(env, array, arguments.name, NAME_MAX + 1)) return -ENAMETOOLONG;
    return or_errno(ioctl(folder, BTRFS_IOC_SNAP_DESTROY, &arguments));
}
