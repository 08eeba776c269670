#include "spare.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/blkpg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "disk.h"
#include "system.h"

enum { REMOVAL_POLLS = 24000, POLL_MICROSECONDS = 5000, DRIVE_PATH = 16 };

// Empty until the drive has been found, which works only while none of its partitions is mounted.
static char drive_path[DRIVE_PATH];

// VMMs order drives differently. The others are mounted, and so can't be opened exclusively.
static int open_spare(void) {
    if (*drive_path) return open(drive_path, O_RDONLY | O_CLOEXEC);
    for (char letter = 'a'; letter <= 'z'; letter++) {
        snprintf(drive_path, sizeof drive_path, "/dev/vd%c", letter);
        int fd = open(drive_path, O_RDONLY | O_EXCL | O_CLOEXEC);
        if (fd >= 0) return fd;
        if (errno != EBUSY) break;
    }
    *drive_path = '\0';
    return -1;
}

static bool change_partition(int drive, int operation, int number, struct stretch image) {
    struct blkpg_partition partition = {.start = image.offset, .length = image.length, .pno = number};
    struct blkpg_ioctl_arg request = {.op = operation, .datalen = sizeof partition, .data = &partition};
    return ioctl(drive, BLKPG, &request) == 0;
}

bool spare_add_partition(int number, struct stretch image, char device[PARTITION_PATH]) {
    int drive = open_spare();
    bool added = drive >= 0 && await_capacity(drive, image.offset + image.length) &&
                 change_partition(drive, BLKPG_ADD_PARTITION, number, image);
    close_fd(&drive);
    snprintf(device, PARTITION_PATH, "%s%d", drive_path, number);
    return added;
}

bool spare_remove_partition(int number) {
    int drive = open_spare();
    bool removed = false;
    for (int i = 0; drive >= 0 && i < REMOVAL_POLLS; i++) {
        removed = change_partition(drive, BLKPG_DEL_PARTITION, number, (struct stretch){0});
        if (removed || errno != EBUSY) break;
        usleep(POLL_MICROSECONDS);
    }
    close_fd(&drive);
    return removed;
}

// The option overrides a superblock that asks for a panic.
static bool mount_read_only(const char *device, const char *folder) {
    return mount(device, folder, "ext4", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, "errors=continue") == 0;
}

// A read-only mount still replays the journal and deletes orphans. So that is done first, and written out. Then the
// partition is locked, and the host's copy of it holds exactly what the second mount shows.
int spare_mount(struct connection *c, int number, struct stretch image, const char *role) {
    char device[PARTITION_PATH], folder[32];
    snprintf(folder, sizeof folder, "/run/firepit/disk%d", number);
    if (!spare_add_partition(number, image, device) || make_folders(folder) < 0) {
        fail(c, FAIL_SYSTEM, errno, "partition the spare drive");
        return -1;
    }
    int raw = open(device, O_RDONLY | O_CLOEXEC);
    bool mounted = raw >= 0 && mount_read_only(device, folder) && umount(folder) == 0 &&
                   ioctl(raw, BLKFLSBUF, 0) == 0 && ioctl(raw, BLKROSET, &(int){1}) == 0 &&
                   mount_read_only(device, folder);
    close_fd(&raw);
    int root = mounted ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root < 0) fail(c, FAIL_UNMOUNTABLE, errno, role);
    return root;
}
