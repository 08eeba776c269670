// The spare drive, on which the host has put two disk images.
#include <errno.h>
#include <fcntl.h>
#include <linux/blkpg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

#include "diff.h"
#include "disk.h"
#include "system.h"

enum { DRIVE_PATH = 16 };

// VMMs order drives differently. The others are mounted, and so can't be opened exclusively.
static int open_spare(char path[DRIVE_PATH]) {
    for (char letter = 'a'; letter <= 'z'; letter++) {
        snprintf(path, DRIVE_PATH, "/dev/vd%c", letter);
        int fd = open(path, O_RDONLY | O_EXCL | O_CLOEXEC);
        if (fd >= 0 || errno != EBUSY) return fd;
    }
    return -1;
}

static bool add_partition(int drive, int number, struct stretch image) {
    struct blkpg_partition partition = {.start = image.offset, .length = image.length, .pno = number};
    struct blkpg_ioctl_arg request = {.op = BLKPG_ADD_PARTITION, .datalen = sizeof partition, .data = &partition};
    return await_capacity(drive, image.offset + image.length) && ioctl(drive, BLKPG, &request) == 0;
}

// A read-only mount still replays the journal. The option overrides a superblock that asks for a panic.
static int open_root(const char *drive, int number, int *raw) {
    char device[32], folder[32];
    snprintf(device, sizeof device, "%s%d", drive, number);
    snprintf(folder, sizeof folder, "/run/firepit/disk%d", number);
    if (make_folders(folder) < 0 ||
        mount(device, folder, "ext4", MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, "errors=continue") < 0)
        return -1;
    *raw = open(device, O_RDONLY | O_CLOEXEC);
    return open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

bool mount_spare(struct connection *c, const struct stretch images[SIDES], int devices[SIDES], int roots[SIDES]) {
    char path[DRIVE_PATH];
    int drive = open_spare(path);
    bool fine = drive >= 0 && add_partition(drive, 1, images[BEFORE]) && add_partition(drive, 2, images[AFTER]);
    close_fd(&drive);
    if (!fine) fail(c, FAIL_SYSTEM, errno, "partition the spare drive");
    for (int side = 0; fine && side < SIDES; side++) {
        roots[side] = open_root(path, side + 1, &devices[side]);
        fine = roots[side] >= 0;
        if (!fine) fail(c, FAIL_UNMOUNTABLE, errno, side == BEFORE ? "first" : "second");
    }
    return fine;
}
