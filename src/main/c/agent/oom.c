#include "oom.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "system.h"

// What a program writes to the log has a facility, and so a higher number than any of the kernel's own levels.
enum { KERNEL_LEVELS = 8, LONGEST_RECORD = 8192 };

static int kernel_log;

int oom_prepare(void) {
    kernel_log = must(open("/dev/kmsg", O_RDWR | O_NONBLOCK | O_CLOEXEC), "open the kernel's log");
    must(lseek(kernel_log, 0, SEEK_END), "skip the kernel's log");
    return kernel_log;
}

static void find_command(struct victim *victim) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/cgroup", victim->pid);
    char *cgroup = read_text(AT_FDCWD, path);
    victim->gone = !cgroup;
    victim->serial = cgroup ? number_after(cgroup, "0::/workload/") : 0;
    free(cgroup);
}

bool oom_next_victim(struct victim *victim) {
    static char record[LONGEST_RECORD + 1];
    for (;;) {
        ssize_t length = read(kernel_log, record, LONGEST_RECORD);
        if (length < 0 && errno == EPIPE) continue; // Older records were overwritten.
        if (length <= 0) return false;
        record[length] = '\0';
        const char *words = atoi(record) < KERNEL_LEVELS ? strstr(record, ": Killed process ") : NULL;
        *victim = (struct victim){0};
        if (words && sscanf(words, ": Killed process %d (%15[^)\n]", &victim->pid, victim->name) >= 1) {
            find_command(victim);
            return true;
        }
    }
}

// It goes through the log because a write to the console itself could block. Level 2 is the last that is printed.
void oom_announce(const struct victim *victim, pid_t command) {
    char line[96];
    int length = snprintf(line, sizeof line, "<2>firepit agent: out of memory: %d %s\n", command, victim->name);
    write_all(kernel_log, line, length);
}
