// The host walks the two trees, and asks here about one folder at a time. No link is followed. A side that lacks a
// folder has -1 for it. A function that returns false has failed, with errno set.
#include "diff.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "spare.h"
#include "system.h"

enum side { BEFORE, AFTER, SIDES };

enum { MAX_COMPARED = 1024, FD_PATH = 32 };

struct names {
    char **items;
    size_t count, capacity;
};

static int roots[SIDES] = {-1, -1}, kernel_log = -1;

// The folder of the latest call, as "/a/b", or as "" for the root.
static char folder_path[PATH_MAX];
static int folders[SIDES] = {-1, -1};

static char buffers[SIDES][CHUNK];

void op_mount_pair(struct connection *c) {
    struct stretch images[SIDES];
    for (int side = 0; side < SIDES; side++) {
        images[side].offset = take_u64(c);
        images[side].length = take_u64(c);
    }
    if (!request_ok(c)) return;
    for (int side = 0; side < SIDES; side++)
        if ((roots[side] = spare_mount(c, side + 1, images[side], side == BEFORE ? "first" : "second")) < 0) return;
    kernel_log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (kernel_log < 0 || lseek(kernel_log, 0, SEEK_END) < 0)
        return fail(c, FAIL_SYSTEM, errno, "open the kernel's log");
    reply_empty(c, REPLY_DONE);
}

static void fail_unreadable(struct connection *c, const char *name) {
    int error = errno;
    char path[PATH_MAX + NAME_MAX + 2];
    snprintf(path, sizeof path, "%s/%.*s", folder_path, NAME_MAX, name);
    fail(c, FAIL_UNREADABLE, error, path);
}

// Starts from the latest folder if the path is in it, or a deep tree would take quadratic time.
static bool enter(const char *path) {
    size_t known = strlen(folder_path);
    if (strncmp(path, folder_path, known) != 0 || (path[known] != '/' && path[known] != '\0')) known = 0;
    const char *rest = path[known] ? path + known + 1 : ".";
    strcpy(folder_path, path);
    struct open_how how = {.flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
    for (int side = 0; side < SIDES; side++) {
        int from = known ? folders[side] : roots[side];
        int folder = from < 0 ? -1 : syscall(SYS_openat2, from, rest, &how, sizeof how);
        close_fd(&folders[side]);
        folders[side] = folder;
        if (from >= 0 && folder < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) return false;
    }
    return true;
}

// Checks the request, and enters its folder. False has failed the operation.
static bool begin(struct connection *c, const char *path) {
    c->malformed |= roots[AFTER] < 0 || (path[0] && path[0] != '/') || strlen(path) >= PATH_MAX;
    if (!request_ok(c)) return false;
    if (enter(path)) return true;
    fail_unreadable(c, "");
    folder_path[0] = '\0';
    return false;
}

// ext4 leaves out of a listing whatever follows a damaged entry, though those files still open. Only its log tells.
static bool is_undamaged(void) {
    char *record = buffers[0];
    for (ssize_t got; (got = read(kernel_log, record, CHUNK - 1)) > 0 || (got < 0 && errno == EPIPE);) {
        record[MAX(got, 0)] = '\0';
        if (strstr(record, "EXT4-fs error")) {
            errno = EUCLEAN;
            return false;
        }
    }
    return true;
}

static bool add_name(struct names *names, const char *name) {
    if (names->count == names->capacity) {
        names->capacity = 2 * names->capacity + 16;
        char **larger = reallocarray(names->items, names->capacity, sizeof *larger);
        if (!larger) return false;
        names->items = larger;
    }
    return (names->items[names->count++] = strdup(name)) != NULL;
}

// Takes only the names. An entry's type and inode number may be forged, and need not be those that a lookup finds.
static bool list_names(int folder, struct names *names) {
    char *buffer = buffers[0];
    ssize_t got = 0;
    while (folder >= 0 && (got = getdents64(folder, buffer, CHUNK)) > 0) {
        for (ssize_t at = 0; at < got;) {
            const struct dirent64 *entry = (const void *)(buffer + at);
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
            if (!add_name(names, entry->d_name)) return false;
        }
    }
    return got == 0;
}

static int by_bytes(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static bool describe(struct connection *c, const char *name) {
    struct stat status[SIDES] = {0};
    for (int side = 0; side < SIDES; side++)
        if (folders[side] >= 0 && fstatat(folders[side], name, &status[side], AT_SYMLINK_NOFOLLOW) < 0 &&
            errno != ENOENT)
            return false;
    if (status[BEFORE].st_mode == 0 && status[AFTER].st_mode == 0) return true;
    reply_begin(c, REPLY_PAIR);
    for (int side = 0; side < SIDES; side++) {
        put_u32(c, status[side].st_mode);
        put_u32(c, status[side].st_uid);
        put_u32(c, status[side].st_gid);
        put_u32(c, status[side].st_rdev);
        put_u32(c, status[side].st_ino);
        put_u64(c, S_ISDIR(status[side].st_mode) ? 0 : status[side].st_size);
    }
    put_bytes(c, name, strlen(name));
    reply_end(c);
    return true;
}

void op_list_pair(struct connection *c) {
    const char *path = take_text(c);
    const char *only = take_text(c);
    if (!begin(c, path)) return;
    struct names names = {0};
    bool fine = *only ? add_name(&names, only)
                      : list_names(folders[BEFORE], &names) && list_names(folders[AFTER], &names) && is_undamaged();
    if (fine && names.count > 0) qsort(names.items, names.count, sizeof *names.items, by_bytes);
    const char *name = "";
    for (size_t i = 0; fine && i < names.count && !c->lost; i++)
        if (strcmp(name, names.items[i]) != 0) fine = describe(c, name = names.items[i]);
    if (fine)
        reply_empty(c, REPLY_DONE);
    else
        fail_unreadable(c, name);
    for (size_t i = 0; i < names.count; i++) free(names.items[i]);
    free(names.items);
}

static off_t next_data(int fd, off_t from, off_t size) {
    off_t found = lseek(fd, from, SEEK_DATA);
    return found >= 0 ? found : errno == ENXIO ? size : from;
}

// Holes that both have are skipped, or one sparse file could use up the deadline.
static bool compare_data(const int files[SIDES], off_t size, bool *same) {
    for (off_t at = 0; *same && at < size;) {
        off_t before = next_data(files[BEFORE], at, size), after = next_data(files[AFTER], at, size);
        at = MIN(before, after);
        // Several chunks for each seek, whose cost grows with the hole that it crosses.
        for (int chunks = 0; chunks < 16 && *same && at < size; chunks++) {
            ssize_t length = MIN(size - at, CHUNK);
            errno = EIO;
            for (int side = 0; side < SIDES; side++)
                if (pread(files[side], buffers[side], length, at) != length) return false;
            *same = memcmp(buffers[BEFORE], buffers[AFTER], length) == 0;
            at += length;
        }
    }
    return true;
}

static bool compare_files(const char *name, off_t size, bool *same) {
    int files[SIDES] = {-1, -1};
    bool fine = true;
    for (int side = 0; fine && side < SIDES; side++)
        fine = (files[side] = openat(folders[side], name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)) >= 0;
    fine = fine && compare_data(files, size, same);
    for (int side = 0; side < SIDES; side++) close_fd(&files[side]);
    return fine;
}

static bool same_buffers(const ssize_t lengths[SIDES]) {
    return lengths[BEFORE] == lengths[AFTER] && memcmp(buffers[BEFORE], buffers[AFTER], lengths[AFTER]) == 0;
}

static bool compare_links(const char *name, bool *same) {
    ssize_t lengths[SIDES];
    for (int side = 0; side < SIDES; side++)
        if ((lengths[side] = readlinkat(folders[side], name, buffers[side], CHUNK)) < 0) return false;
    *same = same_buffers(lengths);
    return true;
}

// Extended attributes hold a file's capabilities and its access control list.
static bool compare_attributes(const char *name, bool *same) {
    static char keys[XATTR_LIST_MAX];
    char paths[SIDES][FD_PATH + NAME_MAX];
    ssize_t listed[SIDES], lengths[SIDES];
    for (int side = 0; side < SIDES; side++) {
        snprintf(paths[side], sizeof paths[side], "/proc/self/fd/%d/%.*s", folders[side], NAME_MAX, name);
        if ((listed[side] = llistxattr(paths[side], keys, sizeof keys)) < 0) return false;
    }
    *same = listed[BEFORE] == listed[AFTER];
    for (const char *key = keys; *same && key < keys + listed[AFTER]; key += strlen(key) + 1) {
        for (int side = 0; side < SIDES; side++)
            if ((lengths[side] = lgetxattr(paths[side], key, buffers[side], CHUNK)) < 0 && errno != ENODATA)
                return false;
        *same = lengths[AFTER] >= 0 && same_buffers(lengths);
    }
    return true;
}

// The host has seen that both sides have the name, with one type and size.
static bool compare_entry(const char *name, bool *same) {
    struct stat status;
    if (fstatat(folders[AFTER], name, &status, AT_SYMLINK_NOFOLLOW) < 0 || !compare_attributes(name, same))
        return false;
    if (*same && S_ISLNK(status.st_mode)) return compare_links(name, same);
    return !*same || !S_ISREG(status.st_mode) || compare_files(name, status.st_size, same);
}

void op_compare_pair(struct connection *c) {
    const char *path = take_text(c);
    const char *names[MAX_COMPARED];
    uint32_t count = take_u32(c);
    c->malformed |= count > MAX_COMPARED;
    for (uint32_t i = 0; !c->malformed && i < count; i++) names[i] = take_text(c);
    if (!begin(c, path)) return;
    bool same[MAX_COMPARED];
    for (uint32_t i = 0; i < count; i++)
        if (!compare_entry(names[i], &same[i])) return fail_unreadable(c, names[i]);
    reply_begin(c, REPLY_DONE);
    for (uint32_t i = 0; i < count; i++) put_u8(c, same[i]);
    reply_end(c);
}

static bool send_link(struct connection *c, int folder, const char *name) {
    ssize_t length = readlinkat(folder, name, buffers[0], PATH_MAX);
    if (length <= 0) return length == 0;
    reply_begin(c, REPLY_DATA);
    put_bytes(c, buffers[0], length);
    reply_end(c);
    return true;
}

// The host has seen that it is a regular file or a link.
static bool send_content(struct connection *c, int folder, const char *name) {
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) return errno == ELOOP && send_link(c, folder, name);
    ssize_t got = 1;
    while (got > 0 && !c->lost) got = reply_with_read(c, file, CHUNK);
    close_fd(&file);
    return got == 0;
}

void op_read_side(struct connection *c) {
    const char *path = take_text(c);
    const char *name = take_text(c);
    uint8_t side = take_u8(c);
    c->malformed |= side >= SIDES;
    if (!begin(c, path)) return;
    if (!send_content(c, folders[side], name)) return fail_unreadable(c, name);
    reply_empty(c, REPLY_DONE);
}

void op_enter_disk(struct connection *c) {
    struct stretch image = {.offset = take_u64(c)};
    image.length = take_u64(c);
    if (!request_ok(c)) return;
    int root = spare_mount(c, 1, image, "requested");
    if (root < 0) return;
    if (fchdir(root) < 0 || chroot(".") < 0)
        fail(c, FAIL_SYSTEM, errno, "enter the disk");
    else
        reply_empty(c, REPLY_DONE);
    close_fd(&root);
}
