#include "cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system.h"

enum { MAX_TASKS = 24576 }; // Below the smallest pid_max.

static int workload;

struct name {
    char text[48];
};

static struct name file_of(uint64_t serial, const char *file) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64 "%s", serial, file);
    return name;
}

void cgroup_prepare(void) {
    // With the cpu controller, any number of busy loops weigh as one against the agent. None is enabled further
    // down, which keeps a command's cgroup cheap to make.
    must(write_text(AT_FDCWD, CGROUPS "/cgroup.subtree_control", "+cpu +memory +pids"), "enable cgroup controllers");
    must(mkdir(WORKLOAD, 0755), "make the workload's cgroup");
    workload = must(open(WORKLOAD, O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open the workload's cgroup");

    char *threads = read_text(AT_FDCWD, "/proc/sys/kernel/threads-max"), limit[24];
    must(threads ? 0 : -1, "read threads-max");
    snprintf(limit, sizeof limit, "%llu", MIN(strtoull(threads, NULL, 10) / 2, MAX_TASKS));
    must(write_text(workload, "pids.max", limit), "limit the workload's tasks");
    free(threads);
}

int cgroup_create(uint64_t serial) {
    struct name name = file_of(serial, "");
    if (mkdirat(workload, name.text, 0755) < 0) return -1;
    return openat(workload, name.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int signal_members(uint64_t serial, int signal) {
    char *members = read_text(workload, file_of(serial, "/cgroup.procs").text);
    if (!members) return -1;
    char *rest = members;
    for (char *line; (line = strsep(&rest, "\n"));) {
        pid_t pid = atoi(line);
        if (pid > 1) kill(pid, signal);
    }
    free(members);
    return 0;
}

int cgroup_signal(uint64_t serial, int signal) {
    // Only cgroup.kill also catches a child that is being forked.
    int result = signal == SIGKILL ? write_text(workload, file_of(serial, "/cgroup.kill").text, "1")
                                   : signal_members(serial, signal);
    return result < 0 && errno != ENOENT && errno != ENODEV ? -1 : 0;
}

bool cgroup_remove(uint64_t serial) {
    return unlinkat(workload, file_of(serial, "").text, AT_REMOVEDIR) == 0 || errno != EBUSY;
}

int cgroup_open_events(uint64_t serial) {
    return openat(workload, file_of(serial, "/cgroup.events").text, O_RDONLY | O_CLOEXEC);
}

bool cgroup_is_populated(int events) {
    char text[64] = {0};
    return pread(events, text, sizeof text - 1, 0) > 0 && strstr(text, "populated 1");
}
