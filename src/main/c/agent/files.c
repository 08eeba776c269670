#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "system.h"

bool fail_file(struct file_call *call) {
    fail(call->c, FAIL_FILE, errno, call->path);
    return false;
}

bool extend_path(char path[PATH_MAX], const char *name) {
    size_t length = strlen(path);
    if (length + 1 + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    path[length] = '/';
    strcpy(path + length + 1, name);
    return true;
}

static bool take_path(struct file_call *call, char path[PATH_MAX]) {
    const char *given = take_text(call->c);
    if (!request_ok(call->c)) return false;
    bool absolute = given[0] == '/';
    strcpy(path, absolute ? "" : call->account.home);
    if (extend_path(path, given + absolute)) return true;
    fail(call->c, FAIL_FILE, errno, given);
    return false;
}

void as_user(struct connection *c, void (*operation)(struct file_call *)) {
    struct file_call call = {.c = c};
    const char *user = take_text(c);
    bool unhindered = user[0] == ':'; // No name in /etc/passwd can hold one.
    if (!request_ok(c) || !account_find(c, user + unhindered, &call.account)) return;
    call.account.unhindered = unhindered;
    if (!act_as(&call.account))
        fail(c, FAIL_SYSTEM, errno, "act as the user");
    else if (take_path(&call, call.path))
        operation(&call);
    act_as_agent();
    account_free(&call.account);
}

enum file_type type_of(mode_t mode) {
    return S_ISREG(mode) ? TYPE_FILE : S_ISDIR(mode) ? TYPE_DIRECTORY : S_ISLNK(mode) ? TYPE_SYMLINK : TYPE_OTHER;
}

// Puts a list of NAME=VALUE texts for the extended attributes of users. One that isn't text, or doesn't fit, is left
// out.
__attribute__((noinline)) static void put_attributes(struct connection *c, const char *path, bool may_have) {
    char names[MAX_ATTRIBUTES], pairs[MAX_ATTRIBUTES];
    ssize_t length = may_have ? llistxattr(path, names, sizeof names) : 0;
    uint32_t count = 0;
    size_t used = 0;
    for (const char *name = names; name < names + MAX(length, 0); name += strlen(name) + 1) {
        size_t value_at = used + strlen(name) + 1;
        if (strncmp(name, "user.", strlen("user.")) != 0 || strchr(name, '=') || value_at + 1 >= sizeof pairs) continue;
        ssize_t size = lgetxattr(path, name, pairs + value_at, sizeof pairs - value_at - 1);
        if (size < 0 || memchr(pairs + value_at, '\0', size)) continue;
        *stpcpy(pairs + used, name) = '=';
        pairs[value_at + size] = '\0';
        used = value_at + size + 1;
        count++;
    }
    put_u32(c, count);
    put_bytes(c, pairs, used);
}

void reply_entry(struct file_call *call, enum reply kind, int folder, const char *name, const struct stat *status,
                 const char *below) {
    char owner[MAX_ID_NAME], group[MAX_ID_NAME], target[PATH_MAX];
    id_name(call->account.passwd, status->st_uid, owner);
    id_name(call->account.group, status->st_gid, group);
    ssize_t length = S_ISLNK(status->st_mode) ? readlinkat(folder, name, target, sizeof target - 1) : 0;
    target[length < 0 ? 0 : length] = '\0';
    struct connection *c = call->c;
    reply_begin(c, kind);
    put_text(c, call->path);
    put_u8(c, length < 0 ? TYPE_OTHER : type_of(status->st_mode)); // As with others' links in /proc.
    put_u64(c, status->st_size);
    put_u32(c, status->st_mode & ALLPERMS);
    put_text(c, owner);
    put_text(c, group);
    put_time(c, status->st_mtim);
    put_text(c, target);
    put_attributes(c, call->path, S_ISREG(status->st_mode) || S_ISDIR(status->st_mode));
    put_text(c, below);
    put_u32(c, status->st_uid);
    put_u32(c, status->st_gid);
    put_u64(c, S_ISREG(status->st_mode) && status->st_nlink > 1 ? status->st_ino : 0);
    reply_end(c);
}

void op_stat(struct file_call *call) {
    struct stat status;
    if (lstat(call->path, &status) < 0)
        fail_file(call);
    else
        reply_entry(call, REPLY_DONE, AT_FDCWD, call->path, &status, "");
}

static void conclude(struct file_call *call, int result) {
    if (result < 0)
        fail_file(call);
    else
        op_stat(call);
}

void op_mkdir(struct file_call *call) { conclude(call, make_folders(call->path)); }

void op_move(struct file_call *call) {
    char to[PATH_MAX];
    struct stat status;
    if (!take_path(call, to)) return;
    if (lstat(call->path, &status) < 0) return conclude(call, -1);
    int result = rename(call->path, to);
    if (result < 0 && errno == ENOENT && make_parents(to) == 0) result = rename(call->path, to);
    // Either end may be the one that the user can't change.
    if (result < 0 && (errno == EACCES || errno == EPERM || errno == EBUSY)) {
        char both[2 * PATH_MAX + 8];
        int error = errno;
        snprintf(both, sizeof both, "%s' or '%s", call->path, to);
        return fail(call->c, FAIL_FILE, error, both);
    }
    strcpy(call->path, to);
    conclude(call, result);
}

static bool same_file(const char *one, const char *other) {
    struct stat a, b;
    return lstat(one, &a) == 0 && lstat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

void op_link(struct file_call *call) {
    bool symbolic = take_u8(call->c);
    char resolved[PATH_MAX];
    const char *target = symbolic ? take_text(call->c) : resolved;
    if (symbolic ? !request_ok(call->c) : !take_path(call, resolved)) return;
    int (*make)(const char *, const char *) = symbolic ? symlink : link;
    int result = make(target, call->path);
    if (result < 0 && errno == EEXIST && !symbolic && same_file(target, call->path))
        result = 0; // Making way would remove the very file.
    else if (result < 0 && (errno == ENOENT ? make_parents(call->path) == 0 : errno == EEXIST && !unlink(call->path)))
        result = make(target, call->path);
    conclude(call, result);
}

void op_set_attributes(struct file_call *call) {
    mode_t mode = take_u32(call->c);
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, take_time(call->c)};
    if (!request_ok(call->c)) return;
    if (call->account.unhindered) {
        act_as_agent();
        if (chown(call->path, call->account.uid, call->account.gid) < 0) return conclude(call, -1);
    }
    conclude(call, chmod(call->path, mode) < 0 ? -1 : utimensat(AT_FDCWD, call->path, times, 0));
}
