/* File calls that the JDK lacks. */
#include "jni_support.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Paths arrive as NUL-terminated UTF-8: JNI's own strings mangle characters outside the BMP. */
NATIVE(jint, Syscalls, open, jbyteArray path, jint flags, jint mode) {
    jbyte *name = (*env)->GetByteArrayElements(env, path, NULL);
    int fd = or_errno(open((char *)name, flags | O_CLOEXEC, mode));
    (*env)->ReleaseByteArrayElements(env, path, name, JNI_ABORT);
    return fd;
}

NATIVE(jint, Syscalls, makeFifo, jbyteArray path) {
    jbyte *name = (*env)->GetByteArrayElements(env, path, NULL);
    int result = or_errno(mkfifo((char *)name, 0600));
    (*env)->ReleaseByteArrayElements(env, path, name, JNI_ABORT);
    return result;
}

NATIVE(jint, Syscalls, makeLink, jbyteArray target, jbyteArray path) {
    jbyte *content = (*env)->GetByteArrayElements(env, target, NULL);
    jbyte *name = (*env)->GetByteArrayElements(env, path, NULL);
    int result = or_errno(symlink((char *)content, (char *)name));
    (*env)->ReleaseByteArrayElements(env, path, name, JNI_ABORT);
    (*env)->ReleaseByteArrayElements(env, target, content, JNI_ABORT);
    return result;
}

NATIVE(jint, Syscalls, close, jint fd) { return or_errno(close(fd)); }

NATIVE(jint, Syscalls, read, jint fd, jbyteArray into) {
    jbyte *bytes = (*env)->GetByteArrayElements(env, into, NULL);
    int count = or_errno(read(fd, bytes, (*env)->GetArrayLength(env, into)));
    (*env)->ReleaseByteArrayElements(env, into, bytes, 0);
    return count;
}

NATIVE(jint, Syscalls, reflink, jint from, jlong start, jlong length, jint to, jlong offset) {
    /* A length of 0 means the rest of the source. */
    struct file_clone_range range = {.src_fd = from, .src_offset = start, .src_length = length, .dest_offset = offset};
    return or_errno(ioctl(to, FICLONERANGE, &range));
}

NATIVE(jint, Syscalls, allocate, jint fd, jlong length) { return or_errno(fallocate(fd, 0, 0, length)); }

NATIVE(jint, Syscalls, punchHole, jint fd, jlong offset, jlong length) {
    return or_errno(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length));
}

NATIVE(jstring, Syscalls, describe, jint number) { return (*env)->NewStringUTF(env, strerrordesc_np(number)); }

/* The next offset with data, or with a hole; the file's length if there is none. */
NATIVE(jlong, Syscalls, seek, jint fd, jlong from, jboolean data) {
    long found = or_errno(lseek(fd, from, data ? SEEK_DATA : SEEK_HOLE));
    return found == -ENXIO ? or_errno(lseek(fd, 0, SEEK_END)) : found;
}

NATIVE(jint, Syscalls, readAhead, jint fd, jlong offset, jlong length) {
    return -posix_fadvise(fd, offset, length, POSIX_FADV_WILLNEED);
}

NATIVE(jint, Syscalls, commitTransaction, jint fd) {
    __u64 transaction;
    if (ioctl(fd, BTRFS_IOC_START_SYNC, &transaction) < 0) return -errno;
    return or_errno(ioctl(fd, BTRFS_IOC_WAIT_SYNC, &transaction));
}
