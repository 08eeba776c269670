#include "mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "disk.h"
#include "spare.h"
#include "system.h"

// Holds the disks and files that a step's mounts are bound from.
#define STAGING "/run/firepit/build"

enum { FD_PATH = 32 };

// One thing to undo when the step ends.
struct undo {
    struct undo *earlier;
    enum undo_kind { UNMOUNT, REMOVE_MOUNT_POINT, REMOVE_PARTITION } kind;
    int number; // A descriptor of the mount, which finds it even if the step has renamed a parent; or a partition's.
    char path[];
};

static struct undo *latest;
static int partitions;
// It stays open, because a step's mount may hide the folder.
static int staging = -1;

static bool push(enum undo_kind kind, int number, const char *path) {
    struct undo *undo = malloc(sizeof *undo + strlen(path) + 1);
    if (!undo) return false;
    undo->earlier = latest;
    undo->kind = kind;
    undo->number = number;
    strcpy(undo->path, path);
    latest = undo;
    return true;
}

static const char *path_of_fd(int fd, char path[FD_PATH]) {
    snprintf(path, FD_PATH, "/proc/self/fd/%d", fd);
    return path;
}

// Makes the path and its parents where they are missing. They are removed again when the step ends.
static bool make_mount_point(char *path, bool folder) {
    if (access(path, F_OK) == 0) return true;
    if (errno != ENOENT) return false;
    char *slash = strrchr(path, '/');
    if (slash && slash != path) {
        *slash = '\0';
        bool made = make_mount_point(path, true);
        *slash = '/';
        if (!made) return false;
    }
    return (folder ? mkdir(path, 0755) : mknod(path, S_IFREG | 0644, 0)) == 0 && push(REMOVE_MOUNT_POINT, 0, path);
}

static bool mount_for_step(const char *source, const char *target, bool folder, const char *type, unsigned long flags,
                           const char *options) {
    char path[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(path, sizeof path, "%s", target) >= PATH_MAX || !make_mount_point(path, folder) ||
        mount(source, target, type, flags, options) < 0)
        return false;
    int fd = open(target, O_PATH | O_CLOEXEC);
    return fd >= 0 && push(UNMOUNT, fd, target);
}

void op_attach_disk(struct connection *c) {
    struct stretch image = {.offset = take_u64(c)};
    image.length = take_u64(c);
    bool writable = take_u8(c);
    const char *folder = take_text(c);
    if (!request_ok(c)) return;
    char device[PARTITION_PATH];
    if (!spare_add_partition(partitions + 1, image, device) || !push(REMOVE_PARTITION, ++partitions, folder))
        return fail(c, FAIL_SYSTEM, errno, "partition the spare drive");
    // The option overrides a superblock that asks for a panic.
    if (!mount_for_step(device, folder, true, "ext4", writable ? MS_NOATIME : MS_RDONLY, "errors=continue") ||
        (writable && grow_filesystem(folder, image.length) < 0))
        return fail(c, FAIL_UNMOUNTABLE, errno, "attached");
    reply_empty(c, REPLY_DONE);
}

static bool bind_staged(const char *source, const char *target, bool read_only) {
    int fd = staging < 0 ? -1 : openat(staging, source, O_PATH | O_CLOEXEC);
    struct stat status;
    char path[FD_PATH];
    bool bound = fd >= 0 && fstat(fd, &status) == 0 &&
                 mount_for_step(path_of_fd(fd, path), target, S_ISDIR(status.st_mode), NULL, MS_BIND, NULL) &&
                 (!read_only || mount(NULL, target, NULL, MS_BIND | MS_REMOUNT | MS_RDONLY, NULL) == 0);
    close_fd(&fd);
    return bound;
}

void op_mount(struct connection *c) {
    const char *target = take_text(c);
    bool read_only = take_u8(c);
    const char *source = take_text(c);
    const char *options = take_text(c);
    if (!request_ok(c)) return;
    // A step that mounts only a tmpfs has no such folder, and needs none.
    if (staging < 0) staging = open(STAGING, O_PATH | O_DIRECTORY | O_CLOEXEC);
    unsigned long flags = MS_NOSUID | (read_only ? MS_RDONLY : 0);
    if (!(*source ? bind_staged(source, target, read_only)
                  : mount_for_step("tmpfs", target, true, "tmpfs", flags, options)))
        return fail(c, FAIL_FILE, errno, target);
    reply_empty(c, REPLY_DONE);
}

// The step may have unmounted something itself, or filled a folder that was made for a mount. Neither is a failure.
static bool take_back(struct undo *undo) {
    char path[FD_PATH];
    struct stat status;
    switch (undo->kind) {
    case UNMOUNT:
        umount2(path_of_fd(undo->number, path), MNT_DETACH);
        close_fd(&undo->number);
        break;
    case REMOVE_MOUNT_POINT:
        if (lstat(undo->path, &status) == 0 && (S_ISDIR(status.st_mode) || status.st_size == 0)) remove(undo->path);
        break;
    case REMOVE_PARTITION: return spare_remove_partition(undo->number);
    }
    return true;
}

void op_unmount_all(struct connection *c) {
    close_fd(&staging);
    while (latest) {
        struct undo *undo = latest;
        if (!take_back(undo)) return fail(c, FAIL_FILE, errno, undo->path);
        latest = undo->earlier;
        free(undo);
    }
    partitions = 0;
    reply_empty(c, REPLY_DONE);
}
