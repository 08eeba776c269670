#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "system.h"
#include "volumes.h"

#define EXT4_IOC_RESIZE_FS _IOW('f', 16, uint64_t)

enum { GROWTH_POLLS = 6000, POLL_MICROSECONDS = 5000 };

static int drive_of_root;

static int remount(const char *folder, const char *options) {
    return mount(NULL, folder, NULL, MS_REMOUNT | MS_NOATIME, options);
}

// The new inode tables are never zeroed, which would take a sixtieth of the new space on the host. Under noinit_itable
// the resize itself zeroes them, and under init_itable a kernel thread does so later. So the resize must find
// init_itable set, and noinit_itable follows it.
int grow_filesystem(const char *folder, uint64_t bytes) {
    int root = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct statfs filesystem;
    int result = root < 0 ? -1 : fstatfs(root, &filesystem);
    if (result == 0) result = ioctl(root, EXT4_IOC_RESIZE_FS, &(uint64_t){bytes / filesystem.f_bsize});
    close_fd(&root);
    int error = errno;
    if (remount(folder, "noinit_itable") < 0) return -1;
    errno = error;
    return result;
}

void disk_prepare(int root_drive, uint64_t bytes) {
    drive_of_root = root_drive;
    must(grow_filesystem("/", bytes), "grow the root filesystem to %ju MiB", (uintmax_t)bytes >> 20);
}

bool await_capacity(int drive, uint64_t wanted) {
    for (int i = 0; i < GROWTH_POLLS; i++) {
        uint64_t bytes;
        if (ioctl(drive, BLKGETSIZE64, &bytes) < 0) return false;
        if (bytes >= wanted) return true;
        usleep(POLL_MICROSECONDS);
    }
    errno = ETIMEDOUT;
    return false;
}

void op_grow_disk(struct connection *c) {
    uint64_t bytes = take_u64(c);
    if (!request_ok(c)) return;
    if (bytes == 0) return reply_empty(c, REPLY_DONE);
    if (!await_capacity(drive_of_root, bytes)) return fail(c, FAIL_SYSTEM, errno, "see the larger drive");
    // The number slows that kernel thread down, for the moment that it exists.
    if (remount("/", "init_itable=1000") < 0 || grow_filesystem("/", bytes) < 0)
        return fail(c, FAIL_SYSTEM, errno, "grow the root filesystem");
    sync_everything();
    reply_empty(c, REPLY_DONE);
}
