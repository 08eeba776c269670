#include "machine.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <linux/fs.h>

#include "commands.h"
#include "identity.h"
#include "server.h"
#include "system.h"
#include "volumes.h"

static _Atomic(struct connection *) freezer;
static pthread_mutex_t reset_lock = PTHREAD_MUTEX_INITIALIZER;

static int control_root(unsigned long request) {
    int root = open("/", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = root < 0 ? -1 : ioctl(root, request, 0);
    close_fd(&root);
    return result;
}

bool thaw_if_frozen_by(struct connection *c) {
    return c && atomic_compare_exchange_strong(&freezer, &c, NULL) && control_root(FITHAW) == 0;
}

void op_ping(struct connection *c) {
    reply_begin(c, REPLY_DONE);
    put_u32(c, PROTOCOL_VERSION);
    reply_end(c);
}

void op_reset(struct connection *c) {
    struct timespec now = take_time(c);
    const char *hostname = take_text(c);
    const uint8_t *seed = take_bytes(c, SEED_BYTES), *machine_id = take_bytes(c, MACHINE_ID_BYTES);
    if (!request_ok(c)) return;
    const char *failed = NULL;
    pthread_mutex_lock(&reset_lock);
    server_drop_others(c);
    if (*hostname) commands_forget_readers();
    if (clock_settime(CLOCK_REALTIME, &now) < 0)
        failed = "set the clock";
    else if (!identity_reseed(seed))
        failed = "reseed";
    else if (*hostname && !identity_set(hostname, machine_id))
        failed = "set the hostname";
    int error = errno;
    thaw_if_frozen_by(freezer);
    pthread_mutex_unlock(&reset_lock);
    if (failed) return fail(c, FAIL_SYSTEM, error, failed);
    reply_begin(c, REPLY_DONE);
    put_u8(c, volumes_were_mounted());
    reply_end(c);
}

void op_set_clock(struct connection *c) {
    struct timespec now = take_time(c);
    if (!request_ok(c)) return;
    if (clock_settime(CLOCK_REALTIME, &now) < 0) return fail(c, FAIL_SYSTEM, errno, "set the clock");
    reply_empty(c, REPLY_DONE);
}

void op_sync(struct connection *c) {
    sync_everything();
    reply_empty(c, REPLY_DONE);
}

void op_freeze(struct connection *c) {
    if (control_root(FIFREEZE) < 0) return fail(c, FAIL_SYSTEM, errno, "freeze /");
    freezer = c;
    reply_empty(c, REPLY_OPENED);
}

void op_thaw(struct connection *c) {
    // Ends the freeze, then answers this request.
    reply_empty(c, REPLY_DONE);
    if (!thaw_if_frozen_by(c)) return fail(c, FAIL_SYSTEM, EINVAL, "thaw /");
    reply_empty(c, REPLY_DONE);
}

static unsigned long long busy_ticks(const char *stat) {
    unsigned long long user = 0, nice = 0, system = 0, irq = 0, softirq = 0;
    sscanf(stat, "cpu %llu %llu %llu %*u %*u %llu %llu", &user, &nice, &system, &irq, &softirq);
    return user + nice + system + irq + softirq;
}

void op_stats(struct connection *c) {
    char *stat = read_text(AT_FDCWD, "/proc/stat"), *meminfo = read_text(AT_FDCWD, "/proc/meminfo");
    struct statfs disk;
    if (stat && meminfo && statfs("/", &disk) == 0) {
        uint64_t memory = meminfo_bytes(meminfo, "MemTotal:");
        reply_begin(c, REPLY_DONE);
        put_u64(c, busy_ticks(stat));
        put_u64(c, memory - meminfo_bytes(meminfo, "MemAvailable:"));
        put_u64(c, memory);
        put_u64(c, (disk.f_blocks - disk.f_bfree) * disk.f_bsize);
        put_u64(c, disk.f_blocks * disk.f_bsize);
        put_u64(c, meminfo_bytes(meminfo, "\nCached:"));
        reply_end(c);
    } else {
        fail(c, FAIL_SYSTEM, errno, "read /proc");
    }
    free(stat);
    free(meminfo);
}
