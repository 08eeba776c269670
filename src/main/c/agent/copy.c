// Copying a regular file within the guest. The host asks for one piece at a time, so that no call takes long.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/sendfile.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "files.h"
#include "system.h"

// A file or a link that has the name is replaced, and never written through.
static int create(char *path) {
    if (unlink(path) < 0 && (errno != ENOENT || make_parents(path) < 0)) return -1;
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static bool copy_piece(int from, int to, off_t offset, off_t end) {
    if (lseek(to, offset, SEEK_SET) < 0) return false;
    while (offset < end) {
        errno = EIO;
        if (sendfile(to, from, &offset, end - offset) <= 0) return false;
    }
    return true;
}

// These include the file's capabilities, which any later write or change of owner would clear.
static bool copy_attributes(int from, int to) {
    char names[MAX_ATTRIBUTES], value[MAX_ATTRIBUTES];
    ssize_t length = flistxattr(from, names, sizeof names);
    for (const char *name = names; name < names + MAX(length, 0); name += strlen(name) + 1) {
        ssize_t size = fgetxattr(from, name, value, sizeof value);
        if (size < 0 || fsetxattr(to, name, value, size, 0) < 0) return false;
    }
    return length >= 0;
}

void op_copy(struct file_call *call) {
    struct connection *c = call->c;
    const char *source = take_text(c);
    mode_t mode = take_u32(c);
    off_t offset = take_u64(c), end = take_u64(c);
    if (!request_ok(c)) return;
    // The user makes the file and its parents, and so owns them. The rest takes root's rights.
    int to = offset == 0 ? create(call->path) : open(call->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    if (to < 0) return (void)fail_file(call);
    act_as_agent();
    int from = open(source, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    bool copied = from >= 0 && fstat(from, &status) == 0 && copy_piece(from, to, offset, end);
    if (copied && end >= status.st_size)
        copied = fchown(to, call->account.uid, call->account.gid) == 0 && copy_attributes(from, to) &&
                 fchmod(to, mode) == 0 &&
                 futimens(to, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status.st_mtim}) == 0;
    close_fd(&from);
    close_fd(&to);
    if (copied)
        reply_empty(c, REPLY_DONE);
    else
        fail_file(call);
}
