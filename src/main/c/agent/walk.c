// Reading files, and listing, sending and removing trees. A walk goes by descriptor and follows no link, so that
// nothing which changes under it can lead it elsewhere. A function that returns false has failed the operation.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "files.h"
#include "system.h"

enum { READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC };

struct walk {
    struct file_call *call;
    bool (*visit)(struct walk *, int folder, const char *name);
    size_t root_length;
    int depth;
};

// Goes as far as the filesystem lets it. A read then meets the same end or error, or does the rest.
static void splice_content(struct connection *c, int fd, uint64_t *limit) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) return;
    fcntl(ends[0], F_SETPIPE_SZ, LONGEST_DATA);
    for (ssize_t got; *limit > 0 && !c->lost && (got = reply_with_splice(c, fd, *limit, ends)) > 0;) *limit -= got;
    close_fd(&ends[0]);
    close_fd(&ends[1]);
}

// Sends until the end of the file or the limit, and takes what it sent off the limit.
static bool send_content(struct file_call *call, int fd, off_t size, uint64_t *limit) {
    if (size > LONGEST_DATA) splice_content(call->c, fd, limit);
    while (*limit > 0 && !call->c->lost) {
        ssize_t got = reply_with_read(call->c, fd, *limit);
        if (got == 0 || (got < 0 && errno == EAGAIN)) break; // /proc/kmsg looks regular, and would wait.
        if (got < 0) return fail_file(call);
        *limit -= got;
    }
    return true;
}

static bool is_regular(struct file_call *call, int result, const struct stat *status) {
    if (result < 0) return fail_file(call);
    if (S_ISREG(status->st_mode)) return true;
    fail(call->c, S_ISDIR(status->st_mode) ? FAIL_FILE : FAIL_NOT_REGULAR, EISDIR, call->path);
    return false;
}

// Files in /proc and /sys misstate their size, so fewer bytes than that are a failure only if the size has changed too.
static bool send_whole(struct file_call *call, int fd, off_t size) {
    uint64_t left = UINT64_MAX;
    if (!send_content(call, fd, size, &left)) return false;
    struct stat now;
    if (UINT64_MAX - left >= (uint64_t)size || fstat(fd, &now) < 0 || now.st_size == size) return true;
    fail(call->c, FAIL_SHRANK, 0, call->path);
    return false;
}

void op_read(struct file_call *call) {
    // Checked before too, since merely opening a device or a pipe has effects.
    struct stat status;
    if (!is_regular(call, stat(call->path, &status), &status)) return;
    int fd = open(call->path, READ_FLAGS);
    if (is_regular(call, fd < 0 ? -1 : fstat(fd, &status), &status) && send_whole(call, fd, status.st_size))
        reply_empty(call->c, REPLY_DONE);
    close_fd(&fd);
}

// What vanishes during a walk is skipped.
static bool skip_or_fail(struct walk *walk) { return (errno == ENOENT && walk->depth > 0) || fail_file(walk->call); }

static bool visit_all(struct walk *walk, int parent, const char *name, int flags) {
    struct file_call *call = walk->call;
    errno = ENAMETOOLONG;
    int fd = walk->depth < MAX_DEPTH ? openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags) : -1;
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        close_fd(&fd);
        return skip_or_fail(walk);
    }
    size_t length = strlen(call->path);
    bool fine = true;
    walk->depth++;
    while (fine && !call->c->lost) {
        errno = 0;
        struct dirent *entry = readdir(folder);
        if (!entry) {
            fine = errno == 0 || fail_file(call);
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        fine = extend_path(call->path, entry->d_name) ? walk->visit(walk, fd, entry->d_name) : fail_file(call);
        call->path[length] = '\0';
    }
    walk->depth--;
    closedir(folder);
    return fine;
}

static void describe(struct walk *walk, int folder, const char *name, const struct stat *status) {
    reply_entry(walk->call, REPLY_ENTRY, folder, name, status, walk->call->path + walk->root_length + 1);
}

static bool list_entry(struct walk *walk, int folder, const char *name) {
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return skip_or_fail(walk);
    describe(walk, folder, name, &status);
    return true;
}

// The host has put the size in a header by now, so exactly that much must follow.
static bool send_file(struct walk *walk, int folder, const char *name) {
    struct file_call *call = walk->call;
    int fd = openat(folder, name, READ_FLAGS | O_NOFOLLOW);
    if (fd < 0) return skip_or_fail(walk);
    struct stat status;
    bool fine = is_regular(call, fstat(fd, &status), &status);
    if (fine) {
        uint64_t left = status.st_size;
        describe(walk, folder, name, &status);
        fine = send_content(call, fd, left, &left);
        if (fine && left > 0) {
            fail(call->c, FAIL_SHRANK, 0, call->path);
            fine = false;
        }
    }
    close(fd);
    return fine;
}

static bool send_entry(struct walk *walk, int folder, const char *name) {
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0) return skip_or_fail(walk);
    if (S_ISREG(status.st_mode)) return send_file(walk, folder, name);
    if (S_ISLNK(status.st_mode) || S_ISDIR(status.st_mode)) describe(walk, folder, name, &status);
    return !S_ISDIR(status.st_mode) || visit_all(walk, folder, name, O_NOFOLLOW);
}

void op_walk(struct file_call *call) {
    bool whole_tree = take_u8(call->c);
    struct walk walk = {call, whole_tree ? send_entry : list_entry, strlen(call->path), 0};
    if (request_ok(call->c) && visit_all(&walk, AT_FDCWD, call->path, 0)) reply_empty(call->c, REPLY_DONE);
}

static int remove_one(int folder, const char *name) {
    int result = unlinkat(folder, name, 0);
    return result < 0 && errno == EISDIR ? unlinkat(folder, name, AT_REMOVEDIR) : result;
}

static bool remove_tree(struct walk *walk, int folder, const char *name) {
    if (remove_one(folder, name) == 0) return true;
    if (errno != ENOTEMPTY) return skip_or_fail(walk);
    return visit_all(walk, folder, name, O_NOFOLLOW) &&
           (unlinkat(folder, name, AT_REMOVEDIR) == 0 || skip_or_fail(walk));
}

void op_remove(struct file_call *call) {
    bool recursive = take_u8(call->c);
    if (!request_ok(call->c)) return;
    struct walk walk = {.call = call, .visit = remove_tree};
    if (recursive ? remove_tree(&walk, AT_FDCWD, call->path) : remove_one(AT_FDCWD, call->path) == 0 || fail_file(call))
        reply_empty(call->c, REPLY_DONE);
}
