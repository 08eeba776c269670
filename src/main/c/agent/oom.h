// Learns from the kernel's log which processes it has killed for lack of memory, and tells the host.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct victim {
    pid_t pid;
    char name[16];
    bool gone;       // It was reaped before the agent could see which command it belonged to.
    uint64_t serial; // That command's, or 0.
};

// Returns a descriptor that is readable when the kernel has logged something.
int oom_prepare(void);

// False once the log holds no more of them.
bool oom_next_victim(struct victim *victim);

// Prints a line on the console, which the host reads even when nobody waits for the command. The pid may be 0.
void oom_announce(const struct victim *victim, pid_t command);
