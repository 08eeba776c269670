// Watching a folder. inotify covers one folder at a time, so a recursive watch adds each one as it appears. A function
// that returns false has failed the operation.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "files.h"
#include "system.h"

// IN_EXCL_UNLINK hides the writes to an upload that has no name yet.
enum {
    EVENTS = IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_MOVE_SELF | IN_ONLYDIR | IN_EXCL_UNLINK,
};

struct folder {
    int id;
    char path[]; // Absolute.
};

struct watch {
    struct file_call *call;
    size_t root_length;
    bool recursive;
    int inotify, root_id;
    void *folders;          // A tsearch tree, by id.
    uint32_t staged_cookie; // Ties the two halves of the rename that ends an upload.
};

static int by_id(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static struct folder *find_folder(struct watch *w, int id) {
    struct folder **found = tfind(&id, &w->folders, by_id);
    return found ? *found : NULL;
}

static void forget_folder(struct watch *w, int id) {
    struct folder *folder = find_folder(w, id);
    if (folder) tdelete(folder, &w->folders, by_id);
    free(folder);
}

static bool remember_folder(struct watch *w, int id, const char *path) {
    forget_folder(w, id);
    struct folder *folder = malloc(sizeof *folder + strlen(path) + 1);
    if (!folder) return false;
    folder->id = id;
    strcpy(folder->path, path);
    if (tsearch(folder, &w->folders, by_id)) return true;
    free(folder);
    return false;
}

static void report(struct watch *w, enum change change, bool is_upload) {
    struct connection *c = w->call->c;
    reply_begin(c, REPLY_CHANGE);
    put_u8(c, change);
    put_text(c, change == CHANGE_OVERFLOW ? "" : w->call->path + w->root_length + 1);
    put_u8(c, is_upload);
    reply_end(c);
}

static bool is_folder(DIR *parent, const struct dirent *entry) {
    struct stat status;
    if (entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    return fstatat(dirfd(parent), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode);
}

// Watches the call's path. What a new folder holds was made before its watch began, so it is reported from here.
static bool add_folder(struct watch *w, int depth, bool is_new) {
    char *path = w->call->path;
    errno = ENAMETOOLONG;
    int id = depth < MAX_DEPTH ? inotify_add_watch(w->inotify, path, EVENTS | (depth ? IN_DONT_FOLLOW : 0)) : -1;
    if (id < 0 && errno == ENOSPC) {
        fail(w->call->c, FAIL_WATCH_LIMIT, errno, path);
        return false;
    }
    if (id < 0 && depth > 0 && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)) return true;
    if (id < 0 || !remember_folder(w, id, path)) return fail_file(w->call);
    if (depth == 0) w->root_id = id;

    DIR *folder = w->recursive ? opendir(path) : NULL;
    if (!folder) return true;
    size_t length = strlen(path);
    bool fine = true;
    for (struct dirent *entry; fine && !w->call->c->lost && (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) continue;
        fine = extend_path(path, entry->d_name) || fail_file(w->call);
        if (fine && is_new) report(w, CHANGE_CREATE, is_recent_upload(path));
        if (fine && is_folder(folder, entry)) fine = add_folder(w, depth + 1, is_new);
        path[length] = '\0';
    }
    closedir(folder);
    return fine;
}

// A folder that moves within the tree is added again under its new name.
static void unwatch_if_moved(const void *node, VISIT order, void *watch) {
    const struct folder *folder = *(struct folder *const *)node;
    const struct watch *w = watch;
    size_t length = strlen(w->call->path);
    if ((order == postorder || order == leaf) && strncmp(folder->path, w->call->path, length) == 0 &&
        (folder->path[length] == '\0' || folder->path[length] == '/'))
        inotify_rm_watch(w->inotify, folder->id);
}

static enum change change_of(const struct watch *w, const struct inotify_event *event) {
    if (event->mask & IN_MOVED_TO) return event->cookie == w->staged_cookie ? CHANGE_WRITE : CHANGE_CREATE;
    if (event->mask & IN_CREATE) return CHANGE_CREATE;
    if (event->mask & IN_MODIFY) return CHANGE_WRITE;
    if (event->mask & IN_DELETE) return CHANGE_REMOVE;
    return event->mask & IN_MOVED_FROM ? CHANGE_RENAME : CHANGE_CHMOD;
}

// IN_EXCL_UNLINK doesn't cover these: the kernel reports a nameless file's attributes under "#" and its inode number.
static bool is_about_upload(const struct inotify_event *event, const char *path) {
    return event->mask & IN_ATTRIB && event->name[0] == '#' && faccessat(AT_FDCWD, path, F_OK, AT_EACCESS) < 0;
}

static bool handle(struct watch *w, const struct inotify_event *event) {
    char *path = w->call->path;
    path[w->root_length] = '\0';
    if (event->mask & IN_Q_OVERFLOW) {
        report(w, CHANGE_OVERFLOW, false);
        return add_folder(w, 0, false); // New folders may be among what was lost.
    }
    if (event->wd == w->root_id && event->mask & (IN_IGNORED | IN_MOVE_SELF)) {
        errno = ENOENT;
        return fail_file(w->call);
    }
    if (event->mask & IN_IGNORED) forget_folder(w, event->wd);
    struct folder *folder = find_folder(w, event->wd);
    if (!folder || event->len == 0) return true;
    if (strncmp(event->name, STAGED_PREFIX, strlen(STAGED_PREFIX)) == 0) {
        if (event->mask & IN_MOVED_FROM) w->staged_cookie = event->cookie;
        return true;
    }
    strcpy(path, folder->path);
    if (!extend_path(path, event->name)) return fail_file(w->call);
    if (!is_about_upload(event, path))
        report(w, change_of(w, event), event->mask & IN_CREATE && is_recent_upload(path));
    if (!w->recursive || !(event->mask & IN_ISDIR)) return true;
    if (event->mask & IN_MOVED_FROM) twalk_r(w->folders, unwatch_if_moved, w);
    return !(event->mask & (IN_CREATE | IN_MOVED_TO)) || add_folder(w, 1, true);
}

// Stops at what the kernel had queued at the start, so that a busy folder can't keep a ping waiting.
static bool report_queued(struct watch *w) {
    _Alignas(struct inotify_event) char buffer[16 * 1024];
    int left;
    if (ioctl(w->inotify, FIONREAD, &left) < 0) return fail_file(w->call);
    for (ssize_t length; left > 0 && (length = read(w->inotify, buffer, sizeof buffer)) > 0; left -= length) {
        for (ssize_t at = 0; at < length;) {
            const struct inotify_event *event = (const struct inotify_event *)(buffer + at);
            if (!handle(w, event)) return false;
            at += sizeof *event + event->len;
        }
    }
    return true;
}

// Waits for a change or for a ping, which is the only request that the host may send during a watch.
static bool await_change_or_ping(struct watch *w, bool *pinged) {
    struct connection *c = w->call->c;
    flush(c);
    struct pollfd watched[] = {{c->fd, POLLIN, 0}, {w->inotify, POLLIN, 0}};
    bool buffered = c->in_start < c->in_end;
    if (!c->lost && !buffered && poll(watched, COUNT(watched), -1) < 0 && errno != EINTR) c->lost = true;
    *pinged = buffered || watched[0].revents;
    if (*pinged && !(next_request(c) && take_u8(c) == OP_PING)) c->lost = true;
    return !c->lost;
}

static void stream_changes(struct watch *w) {
    struct connection *c = w->call->c;
    reply_begin(c, REPLY_OPENED);
    put_u8(c, true); // This agent answers pings during a watch.
    reply_end(c);
    for (bool pinged; await_change_or_ping(w, &pinged) && report_queued(w);)
        if (pinged) reply_empty(c, REPLY_OPENED);
}

void op_watch(struct file_call *call) {
    struct watch w = {.call = call, .root_length = strlen(call->path), .recursive = take_u8(call->c)};
    if (!request_ok(call->c)) return;
    w.inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (w.inotify < 0) return fail(call->c, FAIL_WATCH_LIMIT, errno, call->path);
    if (add_folder(&w, 0, false)) stream_changes(&w);
    tdestroy(w.folders, free);
    close(w.inotify);
}
