#include "systemd.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/sched.h>

#include "cgroup.h"
#include "system.h"
#include "volumes.h"

#define JOURNAL_SETTINGS "/run/systemd/journald.conf.d/00-firepit.conf"

enum { HARDENED = MS_NOSUID | MS_NODEV | MS_NOEXEC };

static atomic_flag started = ATOMIC_FLAG_INIT;
static _Atomic pid_t systemd_pid; // 0 unless it runs.
static atomic_bool joinable;
static int systemd_pidfd = -1, own_pid_namespace = -1;

// systemd wants a tmpfs at /run, and would hide the agent's files under one of its own.
static bool mount_run(void) {
    int kept = open("/run/firepit", O_PATH | O_CLOEXEC);
    char source[32], target[] = "/run/firepit";
    snprintf(source, sizeof source, "/proc/self/fd/%d", kept);
    bool mounted = kept >= 0 && mount("tmpfs", "/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755,size=20%") == 0 &&
                   make_folders(target) == 0 && mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0;
    close_fd(&kept);
    return mounted;
}

// A journal on the disk is filed under the machine id, so journalctl would lose it when a sandbox gets its own.
static bool keep_journal_in_memory(void) {
    char path[] = JOURNAL_SETTINGS;
    return make_parents(path) == 0 && mknod(path, S_IFREG | 0644, 0) == 0 &&
           write_text(AT_FDCWD, path, "[Journal]\nStorage=volatile\n") == 0;
}

// What a command mounts must reach the agent, which serves its files. But each side has its own /proc and cgroups.
static bool share_mounts(void) {
    return mount(NULL, "/", NULL, MS_SHARED | MS_REC, NULL) == 0 &&
           mount(NULL, "/proc", NULL, MS_PRIVATE | MS_REC, NULL) == 0 &&
           mount(NULL, "/sys", NULL, MS_PRIVATE | MS_REC, NULL) == 0;
}

// This is a fork of a program with threads, so it makes only system calls.
static _Noreturn void run_systemd(const char **argv, int report) {
    static char *const env[] = {"container=firepit", "LANG=C.UTF-8", NULL};
    sigset_t none;
    sigemptyset(&none);
    if (setsid() >= 0 && setpriority(PRIO_PROCESS, 0, 0) == 0 && sigprocmask(SIG_SETMASK, &none, NULL) == 0 &&
        mount("proc", "/proc", "proc", HARDENED, NULL) == 0 && umount2(CGROUPS, MNT_DETACH) == 0 &&
        mount("cgroup2", CGROUPS, "cgroup2", HARDENED, NULL) == 0)
        execve(argv[0], (char **)argv, env);
    write_all(report, &errno, sizeof errno);
    _exit(127);
}

// The workload's cgroup becomes the root of systemd's tree, so its services stay within the workload's limits.
static bool fork_systemd(const char **argv) {
    int workload = open(WORKLOAD, O_RDONLY | O_DIRECTORY | O_CLOEXEC), report[2] = {-1, -1};
    struct clone_args arguments = {
        .flags = CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_INTO_CGROUP | CLONE_PIDFD | CLONE_PARENT_SETTID,
        .pidfd = (uintptr_t)&systemd_pidfd,
        .parent_tid = (uintptr_t)&systemd_pid,
        .exit_signal = SIGCHLD,
        .cgroup = workload,
    };
    long pid = workload < 0 || pipe2(report, O_CLOEXEC) < 0 ? -1 : syscall(SYS_clone3, &arguments, sizeof arguments);
    if (pid == 0) run_systemd(argv, report[1]);
    close_fd(&workload);
    close_fd(&report[1]);
    int error = errno;
    bool runs = pid > 0 && read(report[0], &error, sizeof error) == 0;
    close_fd(&report[0]);
    errno = error;
    return runs;
}

static void start(struct connection *c, const char **argv) {
    if (access(argv[0], X_OK) < 0) return fail(c, FAIL_EXEC, errno, argv[0]);
    if (atomic_flag_test_and_set(&started)) return fail(c, FAIL_SYSTEM, EBUSY, "start systemd again");
    own_pid_namespace = open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC);
    if (own_pid_namespace < 0 || !mount_run() || !keep_journal_in_memory() || !share_mounts())
        return fail(c, FAIL_SYSTEM, errno, "prepare the mounts for systemd");
    if (!fork_systemd(argv)) return fail(c, FAIL_EXEC, errno, argv[0]);
    joinable = true;
    reply_empty(c, REPLY_DONE);
}

void op_start_systemd(struct connection *c) {
    const char **argv = take_texts(c, 0);
    if (!argv) return fail(c, FAIL_SYSTEM, ENOMEM, "read the command");
    c->malformed |= !argv[0];
    if (request_ok(c)) start(c, argv);
    free(argv);
}

bool systemd_enter(int *namespaces) {
    *namespaces = joinable && systemd_pid != 0 ? systemd_pidfd : -1;
    return *namespaces < 0 || setns(*namespaces, CLONE_NEWPID) == 0;
}

void systemd_leave(int namespaces) {
    if (namespaces >= 0) setns(own_pid_namespace, CLONE_NEWPID);
}

// In a PID namespace, reboot(2) kills process 1 with one of these two signals. After any other end, such as a crash,
// commands run without systemd, so that someone can repair it.
void systemd_note_exit(pid_t pid, int status) {
    if (pid != systemd_pid) return;
    systemd_pid = 0;
    if (!WIFSIGNALED(status) || (WTERMSIG(status) != SIGHUP && WTERMSIG(status) != SIGINT)) return;
    sync_everything();
    reboot(WTERMSIG(status) == SIGHUP ? RB_AUTOBOOT : RB_POWER_OFF);
}
