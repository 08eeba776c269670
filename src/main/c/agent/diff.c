// Walks two trees together, by descriptor and following no link, and sends what differs in the byte order of paths.
// A side that lacks a folder has -1 for it. A function that returns false has failed, with errno and the path set.
//
// It can't see an edit whose inode times were forged, which takes root: on the raw device, or by winding the clock
// back. Nor does it compare extended attributes.
#include "diff.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "files.h"
#include "system.h"

struct diff {
    struct connection *c;
    struct inodes *inodes;
    uint32_t room;
    bool found, overflowed, too_deep;
    char path[PATH_MAX + NAME_MAX + 2]; // Empty for the root.
    char buffers[SIDES][CHUNK];
};

struct name {
    char *text;
    uint64_t inode;
};

struct names {
    struct name *items;
    size_t count, capacity;
};

static const char *shown_path(const struct diff *d) { return d->path[0] ? d->path : "/"; }

static bool is_too_deep(const struct diff *d) { return strlen(d->path) >= PATH_MAX; }

static void report(struct diff *d, enum difference difference, const struct stat *status) {
    d->overflowed = d->room == 0;
    if (d->overflowed) return;
    d->room--;
    reply_begin(d->c, REPLY_DIFFERENCE);
    put_text(d->c, shown_path(d));
    put_u8(d->c, difference);
    put_u8(d->c, type_of(status->st_mode));
    put_u64(d->c, S_ISDIR(status->st_mode) ? 0 : status->st_size);
    reply_end(d->c);
}

static off_t next_data(int fd, off_t from, off_t size) {
    off_t found = lseek(fd, from, SEEK_DATA);
    return found >= 0 ? found : errno == ENXIO ? size : from;
}

// Holes that both have are skipped, or one sparse file could use up the deadline.
static bool compare_data(struct diff *d, const int files[SIDES], off_t size, bool *same) {
    *same = true;
    for (off_t at = 0; *same && at < size;) {
        off_t before = next_data(files[BEFORE], at, size), after = next_data(files[AFTER], at, size);
        at = MIN(before, after);
        // Several chunks for each seek, whose cost grows with the hole that it crosses.
        for (int chunks = 0; chunks < 16 && *same && at < size; chunks++) {
            ssize_t length = MIN(size - at, CHUNK);
            errno = EIO;
            for (int side = 0; side < SIDES; side++)
                if (pread(files[side], d->buffers[side], length, at) != length) return false;
            *same = memcmp(d->buffers[BEFORE], d->buffers[AFTER], length) == 0;
            at += length;
        }
    }
    return true;
}

static bool compare_files(struct diff *d, const int folders[SIDES], const char *name, off_t size, bool *same) {
    int files[SIDES] = {-1, -1};
    bool fine = true;
    for (int side = 0; fine && side < SIDES; side++)
        fine = (files[side] = openat(folders[side], name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC)) >= 0;
    fine = fine && compare_data(d, files, size, same);
    for (int side = 0; side < SIDES; side++) close_fd(&files[side]);
    return fine;
}

static bool compare_links(struct diff *d, const int folders[SIDES], const char *name, bool *same) {
    ssize_t lengths[SIDES];
    for (int side = 0; side < SIDES; side++)
        if ((lengths[side] = readlinkat(folders[side], name, d->buffers[side], CHUNK)) < 0) return false;
    *same = lengths[BEFORE] == lengths[AFTER] && memcmp(d->buffers[BEFORE], d->buffers[AFTER], lengths[AFTER]) == 0;
    return true;
}

static bool same_time(struct timespec a, struct timespec b) { return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec; }

static bool compare_both(struct diff *d, const int folders[SIDES], const char *name, const struct stat status[SIDES]) {
    const struct stat *a = &status[BEFORE], *b = &status[AFTER];
    bool same =
        a->st_mode == b->st_mode && a->st_uid == b->st_uid && a->st_gid == b->st_gid && a->st_rdev == b->st_rdev;
    // A folder that can't be entered is listed, rather than vouched for.
    same = same && (S_ISDIR(b->st_mode) ? !is_too_deep(d) : a->st_size == b->st_size);
    bool untouched = a->st_ino == b->st_ino && same_time(a->st_ctim, b->st_ctim) && same_time(a->st_mtim, b->st_mtim);
    if (same && !untouched) {
        if (S_ISLNK(b->st_mode) && !compare_links(d, folders, name, &same)) return false;
        if (S_ISREG(b->st_mode) && !compare_files(d, folders, name, b->st_size, &same)) return false;
    }
    if (!same) report(d, DIFFERENCE_CHANGED, b);
    return true;
}

// Inlined, its variables would be on the stack once for each level.
__attribute__((noinline)) static bool compare_entry(struct diff *d, const int folders[SIDES], const char *name) {
    struct stat status[SIDES];
    bool has[SIDES];
    for (int side = 0; side < SIDES; side++) {
        has[side] = folders[side] >= 0 && fstatat(folders[side], name, &status[side], AT_SYMLINK_NOFOLLOW) == 0;
        if (!has[side] && folders[side] >= 0 && errno != ENOENT) return false;
        d->found |= has[side];
    }
    if (has[BEFORE] && has[AFTER]) return compare_both(d, folders, name, status);
    if (has[BEFORE]) report(d, DIFFERENCE_REMOVED, &status[BEFORE]);
    if (has[AFTER]) report(d, DIFFERENCE_ADDED, &status[AFTER]);
    return true;
}

static bool add_name(struct names *names, const struct dirent64 *entry, const char *suffix) {
    if (names->count == names->capacity) {
        names->capacity = 2 * names->capacity + 16;
        struct name *larger = reallocarray(names->items, names->capacity, sizeof *larger);
        if (!larger) return false;
        names->items = larger;
    }
    char *item = malloc(strlen(entry->d_name) + strlen(suffix) + 1);
    if (!item) return false;
    strcpy(stpcpy(item, entry->d_name), suffix);
    names->items[names->count++] = (struct name){item, entry->d_ino};
    return true;
}

// A folder is there twice: "a" for itself and "a/" for what it holds, since "a.txt" sorts between them.
static bool list_names(struct diff *d, int folder, struct names *names) {
    char *buffer = d->buffers[0];
    ssize_t got;
    while ((got = getdents64(folder, buffer, CHUNK)) > 0) {
        for (ssize_t at = 0; at < got;) {
            const struct dirent64 *entry = (const void *)(buffer + at);
            at += entry->d_reclen;
            if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
            if (!add_name(names, entry, "")) return false;
            if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !add_name(names, entry, "/")) return false;
        }
    }
    return got == 0;
}

static int by_bytes(const void *a, const void *b) {
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static bool enter(const int parents[SIDES], const char *name, int folders[SIDES]) {
    folders[BEFORE] = folders[AFTER] = -1;
    for (int side = 0; side < SIDES; side++) {
        if (parents[side] < 0) continue;
        folders[side] = openat(parents[side], name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (folders[side] < 0 && errno != ENOENT && errno != ENOTDIR && errno != ELOOP) return false;
    }
    return true;
}

static bool compare_contents(struct diff *d, const int parents[SIDES], const char *name) {
    int folders[SIDES];
    struct names names = {0};
    bool fine = enter(parents, name, folders);
    for (int side = 0; fine && side < SIDES; side++) {
        if (folders[side] >= 0 && is_too_deep(d))
            d->too_deep = true;
        else if (folders[side] >= 0)
            fine = list_names(d, folders[side], &names);
    }
    if (names.count > 0) qsort(names.items, names.count, sizeof *names.items, by_bytes);
    size_t length = strlen(d->path);
    for (size_t i = 0; fine && i < names.count && !d->overflowed && !d->c->lost; i++) {
        char *item = names.items[i].text;
        uint64_t inode = names.items[i].inode;
        if (i + 1 < names.count && strcmp(item, names.items[i + 1].text) == 0) {
            i++; // Both sides have it.
            if (names.items[i].inode == inode && is_untouched(d->inodes, inode)) continue;
        }
        char *slash = strchr(item, '/');
        if (slash) *slash = '\0';
        d->path[length] = '/';
        *(char *)mempcpy(d->path + length + 1, item, strnlen(item, NAME_MAX)) = '\0';
        fine = slash ? compare_contents(d, folders, item) : compare_entry(d, folders, item);
        if (fine) d->path[length] = '\0';
    }
    for (size_t i = 0; i < names.count; i++) free(names.items[i].text);
    free(names.items);
    for (int side = 0; side < SIDES; side++) close_fd(&folders[side]);
    return fine;
}

// Moves the folders down to the parent of the path, and compares from there.
static bool compare_subtree(struct diff *d, int folders[SIDES]) {
    char parts[sizeof d->path];
    char *rest = strcpy(parts, d->path[0] ? d->path + 1 : ".");
    const char *name = strsep(&rest, "/");
    for (; rest; name = strsep(&rest, "/")) {
        int parents[SIDES] = {folders[BEFORE], folders[AFTER]};
        bool entered = enter(parents, name, folders);
        for (int side = 0; side < SIDES; side++) close_fd(&parents[side]);
        if (!entered) return false;
    }
    return compare_entry(d, folders, name) && compare_contents(d, folders, name);
}

void op_diff(struct connection *c) {
    struct stretch images[SIDES];
    for (int side = 0; side < SIDES; side++) {
        images[side].offset = take_u64(c);
        images[side].length = take_u64(c);
    }
    uint32_t limit = take_u32(c);
    const char *path = take_text(c);
    c->malformed |= path[0] != '/' || strlen(path) >= PATH_MAX;
    if (!request_ok(c)) return;
    struct diff *d = calloc(1, sizeof *d);
    if (!d) return fail(c, FAIL_SYSTEM, errno, "start the comparison");
    d->c = c;
    d->room = limit;
    strcpy(d->path, path[1] ? path : "");
    int devices[SIDES] = {-1, -1}, folders[SIDES] = {-1, -1};
    if (mount_spare(c, images, devices, folders)) {
        d->inodes = inodes_open(devices);
        if (compare_subtree(d, folders)) {
            reply_begin(c, REPLY_DONE);
            put_u8(c, d->found);
            put_u8(c, d->overflowed || d->too_deep);
            reply_end(c);
        } else {
            fail(c, FAIL_UNREADABLE, errno, shown_path(d));
        }
    }
    for (int side = 0; side < SIDES; side++) {
        close_fd(&devices[side]);
        close_fd(&folders[side]);
    }
    free(d->inodes);
    free(d);
}
