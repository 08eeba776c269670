#include "boot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "disk.h"
#include "system.h"

#define TOOLS "/run/firepit/tools"

enum { EXT4_MAGIC = 0xEF53, EXT4_MAGIC_OFFSET = 1080, MISC_MAJOR = 10, HARDENED = MS_NOSUID | MS_NODEV | MS_NOEXEC };

struct drive {
    char path[16];
    uint64_t bytes;
};

static void mount_at(const char *source, const char *target, const char *type, unsigned long flags,
                     const char *options) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", target);
    must(make_folders(folder), "make %s", target);
    must(mount(source, target, type, flags, options), "mount %s on %s", source, target);
}

static int is_module(const struct dirent *entry) { return entry->d_name[0] != '.'; }

static void load_modules(void) {
    int folder = must(open("/modules", O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open /modules");
    struct dirent **modules;
    int count = must(scandir("/modules", &modules, is_module, alphasort), "list /modules");
    for (int i = 0; i < count; i++) {
        const char *name = modules[i]->d_name;
        int fd = must(openat(folder, name, O_RDONLY | O_CLOEXEC), "open the module %s", name);
        // ENODEV comes from a module for hardware that this VMM or CPU lacks.
        if (syscall(SYS_finit_module, fd, "", 0) < 0 && errno != EEXIST && errno != ENODEV)
            must(-1, "load the module %s", name);
        close(fd);
        unlinkat(folder, name, 0); // The initramfs stays in memory for good.
        free(modules[i]);
    }
    free(modules);
    close(folder);
}

// VMMs order drives differently. The spare one is told apart by having no filesystem.
static struct drive find_drive(bool read_only, const char *role) {
    for (char letter = 'a'; letter <= 'z'; letter++) {
        struct drive drive;
        snprintf(drive.path, sizeof drive.path, "/dev/vd%c", letter);
        int fd = open(drive.path, O_RDONLY | O_CLOEXEC);
        if (fd < 0) break;
        int protected;
        uint16_t magic;
        bool found = ioctl(fd, BLKROGET, &protected) == 0 && (protected != 0) == read_only &&
                     ioctl(fd, BLKGETSIZE64, &drive.bytes) == 0 &&
                     pread(fd, &magic, sizeof magic, EXT4_MAGIC_OFFSET) == sizeof magic && magic == EXT4_MAGIC;
        close(fd);
        if (found) return drive;
    }
    errno = ENODEV;
    must(-1, "find the %s drive, a %s one with ext4", role, read_only ? "read-only" : "writable");
    abort();
}

static void switch_root(const struct drive *root) {
    mount_at(root->path, "/sysroot", "ext4", MS_NOATIME, NULL);
    must(umount2("/dev", MNT_DETACH), "unmount the first /dev");
    must(chdir("/sysroot"), "enter the root drive");
    must(mount(".", "/", NULL, MS_MOVE, NULL), "move the root drive to /");
    must(chroot("."), "switch to the root drive");
}

static void mount_usual(void) {
    mount_at("proc", "/proc", "proc", HARDENED, NULL);
    mount_at("sysfs", "/sys", "sysfs", HARDENED, NULL);
    mount_at("cgroup2", "/sys/fs/cgroup", "cgroup2", HARDENED, NULL);
    mount_at("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, "mode=755");
    mount_at("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666");
    mount_at("tmpfs", "/dev/shm", "tmpfs", MS_NOSUID | MS_NODEV, "mode=1777");
    // Not all of /run: images and build steps leave folders there that their servers need.
    mount_at("tmpfs", "/run/firepit", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=20%");
}

static void furnish(void) {
    static const char *const links[][2] = {
        {"/proc/self/fd", "/dev/fd"},
        {"/proc/self/fd/0", "/dev/stdin"},
        {"/proc/self/fd/1", "/dev/stdout"},
        {"/proc/self/fd/2", "/dev/stderr"},
    };
    for (size_t i = 0; i < COUNT(links); i++) must(symlink(links[i][0], links[i][1]), "link %s", links[i][1]);

    // What udev would add; opening one of these nodes loads its module. Each may be there already.
    mode_t usual = umask(0);
    mkdir("/dev/net", 0755);
    mknod("/dev/net/tun", S_IFCHR | 0666, makedev(MISC_MAJOR, 200));
    mknod("/dev/fuse", S_IFCHR | 0666, makedev(MISC_MAJOR, 229));
    mknod("/dev/loop-control", S_IFCHR | 0660, makedev(MISC_MAJOR, 237));
    mkdir("/run/lock", 01777);
    mkdir("/tmp", 01777);
    mkdir("/etc", 0755);
    umask(usual);
}

static void mount_tools(const struct drive *tools) {
    struct utsname kernel;
    uname(&kernel);
    char source[PATH_MAX];
    snprintf(source, sizeof source, TOOLS "/lib/modules/%s", kernel.release);
    mount_at(tools->path, TOOLS, "ext4", MS_RDONLY | MS_NODEV, NULL);
    // A disk without /lib may be about to get it, as a link, from a build's next step.
    if (access("/lib", F_OK) == 0) mount_at(source, source + strlen(TOOLS), NULL, MS_BIND, NULL);
}

void boot_filesystems(void) {
    mount_at("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, NULL);
    load_modules();
    struct drive root = find_drive(false, "root"), tools = find_drive(true, "tools");
    int root_drive = must(open(root.path, O_RDONLY | O_CLOEXEC), "open the root drive");
    switch_root(&root);
    disk_prepare(root_drive, root.bytes);
    mount_usual();
    furnish();
    mount_tools(&tools);
}
