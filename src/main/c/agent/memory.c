#include "memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cgroup.h"
#include "system.h"

// The reserve is for the agent, its rings and the kernel. With less than the working room, programs can't keep
// their code in memory.
enum { RESERVE = 24 * 1024 * 1024, WORKING_ROOM = 16 * 1024 * 1024 };

static unsigned long long limit;

int memory_prepare(void) {
    char *meminfo = read_text(AT_FDCWD, "/proc/meminfo"), text[24];
    must(meminfo ? 0 : -1, "read /proc/meminfo");
    unsigned long long available = meminfo_bytes(meminfo, "MemAvailable:");
    free(meminfo);
    limit = available - MIN(available / 4, RESERVE);
    snprintf(text, sizeof text, "%llu", limit);
    must(write_text(AT_FDCWD, WORKLOAD "/memory.max", text), "limit the workload's memory");

    static const char trigger[] = "some 400000 1000000"; // Microseconds stalled, and out of how many.
    int pressure = open(WORKLOAD "/memory.pressure", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    if (pressure >= 0 && !write_all(pressure, trigger, sizeof trigger)) close_fd(&pressure);
    return pressure;
}

void memory_relieve(void) {
    char *current = read_text(AT_FDCWD, WORKLOAD "/memory.current");
    char *stat = read_text(AT_FDCWD, WORKLOAD "/memory.stat");
    if (current && stat) {
        unsigned long long reclaimable = number_after(stat, "\nactive_file ") + number_after(stat, "\ninactive_file ") +
                                         number_after(stat, "\nslab_reclaimable ");
        if (strtoull(current, NULL, 10) + MIN(limit / 16, WORKING_ROOM) > limit + reclaimable)
            write_text(AT_FDCWD, "/proc/sysrq-trigger", "f");
    }
    free(current);
    free(stat);
}
