#include "volumes.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <linux/magic.h>

#include "network.h"
#include "system.h"

#define MODULES "/run/firepit/tools/lib/modules"

// The kernel reads ahead only 128 KiB on NFS, which is less than one request can carry.
#define READ_AHEAD_KIB "4096"

enum { MAX_VOLUMES = 64, SYNC_SECONDS = 10, COMPRESSED_MODULE = 4 };

struct volume {
    const char *export, *path;
    bool read_only;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct volume mounted[MAX_VOLUMES];
static size_t mounted_count;
static bool modules_loaded;
static atomic_bool were_mounted, mounting_late;
static atomic_int late_error;

bool volumes_were_mounted(void) { return were_mounted; }

static bool load_module(int folder, const char *path) {
    int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
    bool loaded = fd >= 0 && (syscall(SYS_finit_module, fd, "", COMPRESSED_MODULE) == 0 || errno == EEXIST);
    close_fd(&fd);
    return loaded;
}

// A line of modules.dep names a module, and then those that it needs, with the one to load first at the end.
static bool load_line(int folder, char *line) {
    for (char *space; (space = strrchr(line, ' ')); *space = '\0')
        if (!load_module(folder, space + 1)) return false;
    line[strcspn(line, ":")] = '\0';
    return load_module(folder, line);
}

// A mount tries Kerberos first, whatever its options, and would run modprobe for that.
static bool is_needed(const char *line) {
    const char *name = strstr(line, "/nfsv4.ko") ?: strstr(line, "/rpcsec_gss_krb5.ko");
    return name && name < strchr(line, ':');
}

// An image may have no modprobe.
static bool load_modules(void) {
    struct utsname kernel;
    uname(&kernel);
    char path[PATH_MAX];
    snprintf(path, sizeof path, MODULES "/%s", kernel.release);
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    char *index = folder < 0 ? NULL : read_text(folder, "modules.dep"), *rest = index;
    modules_loaded = index != NULL;
    for (char *line; modules_loaded && (line = strsep(&rest, "\n"));)
        if (is_needed(line)) modules_loaded = load_line(folder, line);
    free(index);
    close_fd(&folder);
    return modules_loaded;
}

static bool same(const struct volume *a, const struct volume *b) {
    return strcmp(a->export, b->export) == 0 && strcmp(a->path, b->path) == 0;
}

static bool is_among(const struct volume *volume, const struct volume *list, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (same(volume, &list[i])) return true;
    return false;
}

bool is_on_nfs(const char *path) {
    int saved = errno;
    struct statfs filesystem;
    bool found = statfs(path, &filesystem) == 0 && filesystem.f_type == NFS_SUPER_MAGIC;
    errno = saved;
    return found;
}

// Programs that have files open in it keep them, and get an error once the host has stopped serving it.
static void unmount(const struct volume *volume) {
    int folder = open(volume->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) syncfs(folder);
    close_fd(&folder);
    umount2(volume->path, MNT_DETACH);
}

// The check of each mount reaches the server. If that is a new one, the kernel gets its files and locks back at once.
static void keep_only(const struct volume *wanted, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < mounted_count; i++) {
        if (is_among(&mounted[i], wanted, count) && is_on_nfs(mounted[i].path)) {
            mounted[kept++] = mounted[i];
        } else {
            unmount(&mounted[i]);
            free((char *)mounted[i].export);
            free((char *)mounted[i].path);
        }
    }
    mounted_count = kept;
}

static void raise_read_ahead(const char *path) {
    struct statx status;
    char setting[64];
    if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, 0, &status) < 0) return;
    snprintf(setting, sizeof setting, "/sys/class/bdi/%u:%u/read_ahead_kb", status.stx_dev_major, status.stx_dev_minor);
    write_text(AT_FDCWD, setting, READ_AHEAD_KIB);
}

static bool make_mount_point(const char *target) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s", target);
    int folder = make_folders(path) < 0 ? -1 : open(target, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool made = folder >= 0;
    close_fd(&folder);
    return made;
}

// A mount's connection stays in the network namespace that it was made in, where no command can disturb it.
static bool mount_volume(const struct volume *volume, const char *options) {
    char source[NAME_MAX];
    snprintf(source, sizeof source, CONTROL_HOST ":/%s", volume->export);
    if (!network_enter_control()) return false;
    were_mounted = true;
    int result =
        mount(source, volume->path, "nfs4", MS_NOSUID | MS_NODEV | (volume->read_only ? MS_RDONLY : 0), options);
    network_leave_control();
    if (result < 0) return false;
    raise_read_ahead(volume->path);
    struct volume copy = {strdup(volume->export), strdup(volume->path), volume->read_only};
    if (copy.export && copy.path) mounted[mounted_count++] = copy;
    return copy.export && copy.path;
}

static bool mount_missing(const struct volume *wanted, size_t count, const char *options) {
    for (size_t i = 0; i < count; i++)
        if (!is_among(&wanted[i], mounted, mounted_count) && !mount_volume(&wanted[i], options)) return false;
    return true;
}

static void set_volumes(struct connection *c, const struct volume *wanted, size_t count, const char *options,
                        bool reply_early) {
    if (!modules_loaded && !load_modules()) return fail(c, FAIL_SYSTEM, errno, "load the modules for NFS");
    keep_only(wanted, count);
    for (size_t i = 0; i < count; i++)
        if (!is_among(&wanted[i], mounted, mounted_count) && !make_mount_point(wanted[i].path))
            return fail(c, FAIL_FILE, errno, wanted[i].path);
    late_error = 0;
    if (reply_early) {
        were_mounted = mounting_late = true;
        reply_empty(c, REPLY_DONE);
        flush(c);
        if (!mount_missing(wanted, count, options)) late_error = errno;
        mounting_late = false;
    } else if (mount_missing(wanted, count, options)) {
        reply_empty(c, REPLY_DONE);
    } else {
        fail(c, FAIL_SYSTEM, errno, "mount a volume");
    }
}

int volumes_await(void) {
    if (mounting_late) {
        pthread_mutex_lock(&lock);
        pthread_mutex_unlock(&lock);
    }
    return late_error;
}

void op_set_volumes(struct connection *c) {
    const char *options = take_text(c);
    bool reply_early = take_u8(c);
    struct volume wanted[MAX_VOLUMES];
    size_t count = take_u32(c);
    c->malformed |= count > MAX_VOLUMES;
    for (size_t i = 0; i < count && !c->malformed; i++) {
        wanted[i].export = take_text(c);
        wanted[i].path = take_text(c);
        wanted[i].read_only = take_u8(c);
    }
    if (!request_ok(c)) return;
    pthread_mutex_lock(&lock);
    set_volumes(c, wanted, count, options, reply_early);
    pthread_mutex_unlock(&lock);
}

// A capture follows, which shouldn't catch a mount half-way.
static void *run_sync(void *nothing) {
    volumes_await();
    sync();
    return nothing;
}

void sync_everything(void) {
    if (!were_mounted) return sync();
    int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (root >= 0) syncfs(root);
    close_fd(&root);
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_sync, NULL) != 0) return;
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += SYNC_SECONDS;
    if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) != 0) pthread_detach(thread);
}
