// Firepit's guest agent: the VM's first process. It boots the guest, then serves the host until the VM ends.
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "boot.h"
#include "cgroup.h"
#include "identity.h"
#include "memory.h"
#include "network.h"
#include "oom.h"
#include "process.h"
#include "results.h"
#include "server.h"
#include "system.h"

enum { AGENT_NICE = -10, OPEN_FILES = 16384, MAX_OPEN_FILES = 1048576 };

// Commands inherit the umask and the limit on files; spawn.c takes back the priority and the signal mask.
static void prepare_process(void) {
    umask(022);
    must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){OPEN_FILES, MAX_OPEN_FILES}), "raise the limit on open files");
    must(setpriority(PRIO_PROCESS, 0, AGENT_NICE), "raise the agent's priority");
    // Not future mappings: a thread that acts as a user would be held to that limit on locked memory.
    must(mlockall(MCL_CURRENT | MCL_ONFAULT), "lock the agent in memory");
    sigset_t all;
    sigfillset(&all);
    must(sigprocmask(SIG_BLOCK, &all, NULL), "block signals");
    // One heap, and large blocks go straight back to the kernel: what the agent holds is in every snapshot.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 128 * 1024);
}

int main(void) {
    if (getpid() != 1) {
        fputs("firepit agent: this is the init of a sandbox, and runs only as process 1\n", stderr);
        return 2;
    }
    prepare_process();
    boot_filesystems();
    int listener = network_prepare();
    identity_prepare();
    cgroup_prepare();
    supervisor_prepare(memory_prepare(), oom_prepare());
    results_start();
    server_start(listener);
    supervise();
}
