/* Starts a confined process that outlives the server, and follows it by pidfd, with no thread of its own. */
#include "jni_support.h"

#include <fcntl.h>
#include <linux/close_range.h>
#include <linux/sched.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STANDARD_STREAMS = 3, MAX_DESCRIPTORS = 16, CHILD_STACK = 32 * 1024 };

/* The child shares the server's memory until it runs its program, and its descriptors until unshare_descriptors(). */
enum { CLONE_FLAGS = CLONE_VM | CLONE_VFORK | CLONE_FILES | CLONE_NEWPID | CLONE_PIDFD };

struct launch {
    char **argv, *output;
    int folder, namespace, uid;
    int cgroup_procs; /* -1 unless the child has to move itself into its cgroup. */
    int descriptors[MAX_DESCRIPTORS], count;
    int error;
};

/*
 * Gives the child a table of descriptors of its own. The server has several for each VM, and can open and close none
 * while the kernel copies them, so only those up to the highest one that is passed are copied.
 */
static int unshare_descriptors(struct launch *launch) {
    int end = 0;
    for (int i = STANDARD_STREAMS; i < launch->count; i++)
        if (launch->descriptors[i] >= end) end = launch->descriptors[i] + 1;
    return syscall(SYS_close_range, end, ~0U, CLOSE_RANGE_UNSHARE);
}

static int open_standard_streams(struct launch *launch) {
    int *streams = launch->descriptors;
    if ((streams[STDIN_FILENO] = open("/dev/null", O_RDONLY)) < 0) return -1;
    streams[STDOUT_FILENO] = streams[STDERR_FILENO] = open(launch->output, O_RDWR | O_NONBLOCK | O_NOFOLLOW);
    return streams[STDOUT_FILENO] < 0;
}

/* Gives the child exactly the listed descriptors, numbered from 0. */
static int renumber(struct launch *launch) {
    int lifted[MAX_DESCRIPTORS];
    for (int i = 0; i < launch->count; i++)
        if ((lifted[i] = fcntl(launch->descriptors[i], F_DUPFD, MAX_DESCRIPTORS)) < 0) return -1;
    for (int i = 0; i < launch->count; i++)
        if (dup2(lifted[i], i) < 0) return -1;
    return syscall(SYS_close_range, launch->count, ~0U, 0);
}

/* Raw calls: libc's would change every thread of the server, whose memory the child still shares. */
static int become(int uid) {
    return syscall(SYS_setgroups, 0, NULL) || syscall(SYS_setresgid, uid, uid, uid) ||
           syscall(SYS_setresuid, uid, uid, uid);
}

static int child(void *argument) {
    struct launch *launch = argument;
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    char *environment[] = {NULL};
    int failed = setsid() < 0 || (launch->cgroup_procs >= 0 && write(launch->cgroup_procs, "0", 1) < 0) ||
                 setns(launch->namespace, CLONE_NEWNET) || fchdir(launch->folder) || unshare_descriptors(launch) ||
                 open_standard_streams(launch) || renumber(launch) || (launch->uid && become(launch->uid)) ||
                 sigprocmask(SIG_SETMASK, &none, NULL);
    if (!failed) execve(launch->argv[0], launch->argv, environment);
    launch->error = errno;
    _exit(127);
}

/*
 * Starts the child in its cgroup, if that isn't -1. Moving a process there afterwards waits for a grace period of RCU,
 * during which nothing on the host can fork.
 */
static long clone_into_cgroup(struct launch *launch, char *stack, int cgroup, int *pidfd) {
    struct clone_args arguments = {
        .flags = CLONE_FLAGS | (cgroup >= 0 ? CLONE_INTO_CGROUP : 0),
        .pidfd = (uintptr_t)pidfd,
        .exit_signal = SIGCHLD,
        .stack = (uintptr_t)stack,
        .stack_size = CHILD_STACK,
        .cgroup = cgroup >= 0 ? cgroup : 0,
    };
    /* libc has no clone3(), and syscall() won't do: the child wakes on an empty stack, with no frame to return to. */
    long result;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "mov %%rdx, %%rdi\n"
                     "call *%%rbx\n"
                     "ud2\n"
                     "1:"
                     : "=a"(result)
                     : "a"((long)SYS_clone3), "D"(&arguments), "S"(sizeof arguments), "b"(child), "d"(launch)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

/* Starts a child that moves itself into its cgroup, if that isn't -1. */
static long clone_and_move(struct launch *launch, char *stack, int cgroup, int *pidfd) {
    if (cgroup >= 0 && (launch->cgroup_procs = openat(cgroup, "cgroup.procs", O_WRONLY | O_CLOEXEC)) < 0) return -errno;
    long pid = or_errno(clone(child, stack + CHILD_STACK, CLONE_FLAGS | SIGCHLD, launch, pidfd));
    if (cgroup >= 0) close(launch->cgroup_procs);
    return pid;
}

/*
 * `words` holds the output's path and then `count` arguments, each NUL-terminated. `cgroup` is the group's folder, or
 * -1. Returns the pid in the high half and the pidfd in the low.
 */
NATIVE(jlong, Syscalls, spawn, jbyteArray words, jint count, jint folder, jint namespace, jint cgroup, jint uid,
       jintArray passed) {
    struct launch launch = {.folder = folder, .namespace = namespace, .cgroup_procs = -1, .uid = uid};
    launch.count = STANDARD_STREAMS + (*env)->GetArrayLength(env, passed);
    if (launch.count > MAX_DESCRIPTORS) return -EMFILE;
    (*env)->GetIntArrayRegion(env, passed, 0, launch.count - STANDARD_STREAMS, launch.descriptors + STANDARD_STREAMS);

    jbyte *text = (*env)->GetByteArrayElements(env, words, NULL);
    char *argv[count + 1], *word = launch.output = (char *)text;
    for (int i = 0; i < count; i++) argv[i] = word += strlen(word) + 1;
    argv[count] = NULL;
    launch.argv = argv;

    /* The JVM's signal handlers must not run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    _Alignas(16) char stack[CHILD_STACK];
    int pidfd = -1;
    long pid = clone_into_cgroup(&launch, stack, cgroup, &pidfd);
    /* seccomp can't read clone3's flags, so a filter such as systemd's RestrictNamespaces= refuses the whole call. */
    if (pid == -ENOSYS || pid == -EPERM) pid = clone_and_move(&launch, stack, cgroup, &pidfd);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    (*env)->ReleaseByteArrayElements(env, words, text, JNI_ABORT);

    if (pid < 0) return pid;
    if (!launch.error) return pid << 32 | pidfd;
    waitpid(pid, NULL, 0);
    close(pidfd);
    return -launch.error;
}

NATIVE(jint, Syscalls, openProcess, jint pid) { return or_errno(syscall(SYS_pidfd_open, pid, 0)); }

NATIVE(jint, Syscalls, kill, jint pidfd) { return or_errno(syscall(SYS_pidfd_send_signal, pidfd, SIGKILL, NULL, 0)); }

/* Reaps the process if it has ended and is our child. An adopted one is reaped by init, which alone learns how. */
NATIVE(jint, Syscalls, exitStatus, jint pidfd) {
    enum { RUNNING = -1, UNKNOWN = -2, SIGNALLED = 256 };
    struct pollfd watched = {.fd = pidfd, .events = POLLIN};
    if (poll(&watched, 1, 0) <= 0) return RUNNING;
    siginfo_t status = {0};
    if (waitid(P_PIDFD, pidfd, &status, WEXITED | WNOHANG) < 0 || !status.si_pid) return UNKNOWN;
    return status.si_code == CLD_EXITED ? status.si_status : SIGNALLED + status.si_status;
}
