// Writing a file. It has no name until its last byte is in, so nothing is left of an upload that is cut off, even by
// the end of the VM. A volume has no nameless files, so there it has a temporary name.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "files.h"
#include "system.h"
#include "volumes.h"

enum { MAX_LINKS = 40, KEEP_MODE = -1, REMEMBERED_UPLOADS = 256 };

struct upload {
    struct file_call call;
    char target[PATH_MAX]; // The path with its last links followed.
    char staged[PATH_MAX]; // Its temporary name, or empty.
    int fd, mode;
    bool replaces, inherits, sets_time;
    struct stat old;
    struct timespec modified_at;
};

// An inode's number is soon used again, so its time is part of a file's identity.
struct file_identity {
    dev_t device;
    ino_t inode;
    struct timespec modified_at;
};

static pthread_mutex_t recent_lock = PTHREAD_MUTEX_INITIALIZER;
static struct file_identity recent_uploads[REMEMBERED_UPLOADS];
static size_t upload_count;

static struct file_identity identity_of(const struct stat *status) {
    return (struct file_identity){status->st_dev, status->st_ino, status->st_mtim};
}

// Call it before the file gets its name, which is when a watch asks.
static bool remember_upload(int fd) {
    struct stat status;
    if (fstat(fd, &status) < 0) return false;
    pthread_mutex_lock(&recent_lock);
    recent_uploads[upload_count++ % REMEMBERED_UPLOADS] = identity_of(&status);
    pthread_mutex_unlock(&recent_lock);
    return true;
}

bool is_recent_upload(const char *path) {
    struct stat status;
    if (lstat(path, &status) < 0 || status.st_nlink != 1) return false;
    struct file_identity file = identity_of(&status);
    bool found = false;
    pthread_mutex_lock(&recent_lock);
    for (size_t i = 0; i < REMEMBERED_UPLOADS && !found; i++)
        found = memcmp(&recent_uploads[i], &file, sizeof file) == 0;
    pthread_mutex_unlock(&recent_lock);
    return found;
}

void abandon_upload(struct connection *c) {
    if (!c->upload) return;
    close_fd(&c->upload->fd);
    if (*c->upload->staged) unlink(c->upload->staged);
    account_free(&c->upload->call.account);
    free(c->upload);
    c->upload = NULL;
}

static void copy_folder(char folder[PATH_MAX], const char *path) {
    strcpy(folder, path);
    *strrchr(folder, '/') = '\0';
}

// Not realpath, since a link may lead to a file that isn't there yet.
static bool find_target(struct upload *u, bool follow) {
    strcpy(u->target, u->call.path);
    for (int links = 0; links < MAX_LINKS; links++) {
        u->replaces = lstat(u->target, &u->old) == 0;
        if (!u->replaces) return errno == ENOENT;
        if (!follow || !S_ISLNK(u->old.st_mode)) return true;
        char next[PATH_MAX];
        ssize_t length = readlink(u->target, next, sizeof next - 1);
        if (length < 0) return false;
        next[length] = '\0';
        bool absolute = next[0] == '/';
        *(absolute ? u->target : strrchr(u->target, '/')) = '\0';
        if (!extend_path(u->target, next + absolute)) return false;
    }
    errno = ELOOP;
    return false;
}

static bool choose_staged_path(char path[PATH_MAX], const char *target) {
    unsigned long unique;
    if (getrandom(&unique, sizeof unique, GRND_INSECURE) < 0) return false;
    char name[48];
    snprintf(name, sizeof name, STAGED_PREFIX "%lx", unique);
    copy_folder(path, target);
    return extend_path(path, name);
}

static int open_hidden(struct upload *u) {
    char path[PATH_MAX];
    copy_folder(path, u->target);
    int fd = open(path[0] ? path : "/", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0644);
    if (fd >= 0 || errno != EOPNOTSUPP || !is_on_nfs(path) || !choose_staged_path(path, u->target)) return fd;
    fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0644);
    if (fd >= 0) strcpy(u->staged, path);
    return fd;
}

static bool begin(struct upload *u, bool follow) {
    if (!find_target(u, follow)) return fail_file(&u->call);
    mode_t old = u->replaces ? u->old.st_mode : S_IFREG;
    if (S_ISDIR(old) || u->target[strlen(u->target) - 1] == '/') {
        errno = EISDIR;
        return fail_file(&u->call);
    }
    if (!S_ISREG(old) && !S_ISLNK(old)) {
        fail(u->call.c, FAIL_NOT_REGULAR, 0, u->call.path);
        return false;
    }
    // A rename would need no right to the old file. Unpacking does replace a read-only one, as tar does.
    if (u->replaces && follow && faccessat(AT_FDCWD, u->target, W_OK, AT_EACCESS) < 0) return fail_file(&u->call);
    u->inherits = follow && u->replaces && S_ISREG(old);
    u->fd = open_hidden(u);
    if (u->fd < 0 && errno == ENOENT && make_parents(u->target) == 0) u->fd = open_hidden(u);
    return u->fd >= 0 || fail_file(&u->call);
}

static bool set_attributes(struct upload *u) {
    if (u->inherits) {
        // Only root can keep another's ownership, and without it the set-id bits would mean something else.
        bool same_owner = fchown(u->fd, u->old.st_uid, u->old.st_gid) == 0;
        if (u->mode == KEEP_MODE) u->mode = u->old.st_mode & (same_owner ? ALLPERMS : ACCESSPERMS);
    }
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, u->modified_at};
    return (u->mode == KEEP_MODE || fchmod(u->fd, u->mode) == 0) && (!u->sets_time || futimens(u->fd, times) == 0);
}

static int give_name(int fd, const char *path) {
    char source[32];
    snprintf(source, sizeof source, "/proc/self/fd/%d", fd);
    return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

// A link can't replace a file, so a replacement passes through a name of its own.
static bool publish(struct upload *u) {
    if (*u->staged) {
        // A full volume shows only when the data is sent.
        if (fsync(u->fd) < 0 || rename(u->staged, u->target) < 0) return false;
        *u->staged = '\0';
        return true;
    }
    if (!u->replaces && give_name(u->fd, u->target) == 0) return true;
    if (!u->replaces && errno != EEXIST) return false;
    char staged[PATH_MAX];
    if (!choose_staged_path(staged, u->target) || give_name(u->fd, staged) < 0) return false;
    if (rename(staged, u->target) == 0) return true;
    int error = errno;
    unlink(staged);
    errno = error;
    return false;
}

// Takes the rest of the request. Returns whether the upload goes on.
static bool add_chunk(struct upload *u) {
    struct connection *c = u->call.c;
    bool last = take_u8(c);
    size_t length;
    const uint8_t *data = take_rest(c, &length);
    if (!request_ok(c)) return false;
    if (!write_all(u->fd, data, length)) return fail_file(&u->call);
    if (!last) {
        reply_empty(c, REPLY_DONE);
        return true;
    }
    struct stat status;
    if (!set_attributes(u) || !remember_upload(u->fd) || !publish(u) || fstat(u->fd, &status) < 0)
        return fail_file(&u->call);
    reply_entry(&u->call, REPLY_DONE, AT_FDCWD, u->target, &status, "");
    return false;
}

static bool take_attributes(struct upload *u) {
    struct connection *c = u->call.c;
    for (uint32_t left = take_u32(c); left > 0 && !c->malformed; left--) {
        const char *name = take_text(c), *value = take_text(c);
        if (!c->malformed && fsetxattr(u->fd, name, value, strlen(value), 0) < 0) return fail_file(&u->call);
    }
    return true;
}

void op_write(struct file_call *call) {
    struct connection *c = call->c;
    abandon_upload(c);
    struct upload *u = c->upload = malloc(sizeof *u);
    if (!u) return fail(c, FAIL_SYSTEM, ENOMEM, call->path);
    u->call = *call;
    call->account.passwd = call->account.group = NULL; // The upload's to free now.
    u->fd = -1;
    *u->staged = '\0';
    bool follow = take_u8(c);
    u->mode = take_u32(c);
    u->sets_time = take_u8(c);
    u->modified_at = take_time(c);
    if (!request_ok(c) || !begin(u, follow) || !take_attributes(u) || !add_chunk(u)) abandon_upload(c);
}

void op_write_more(struct connection *c) {
    if (!c->upload) return fail(c, FAIL_MALFORMED, 0, "");
    if (!(act_as(&c->upload->call.account) ? add_chunk(c->upload) : fail_file(&c->upload->call))) abandon_upload(c);
    act_as_agent();
}
