// Starts one program: its pipes or terminal, its credentials and its environment.
#pragma once

#include <sys/ioctl.h>

#include "account.h"

// How many variables spawn may add to env.
enum { DEFAULT_VARIABLES = 7 };

struct launch {
    const struct account *account;
    const char *cwd; // Empty for the user's home.
    const char **argv;
    const char **env; // Ends in NULL, with room for the defaults.
    bool wants_stdin;
    struct winsize window; // All zero for pipes.

    int child_ends[3];   // Filled by open_streams, and closed by spawn.
    enum reason failure; // Set when spawn fails, along with the errno.
    int error;
    pid_t *pid, *leader;
    pid_t child;    // The kernel writes the pid here as the agent sees it, before the child runs.
    int namespaces; // A pidfd of the process whose namespaces the child joins, or -1.
};

// Gives the agent's non-blocking ends, or -1 for those there are none of. On failure, all are closed.
bool open_streams(struct launch *launch, int *input, int output[2]);

// Returns once the program runs. The child sets its two pids before it can exit, even one that then fails to start.
bool spawn(struct launch *launch, uint64_t serial, pid_t *pid, pid_t *leader);
