/* Starts a confined process that outlives the server, and follows it by pidfd, with no thread of its own. */
#include "jni_support.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_DESCRIPTORS = 16, CHILD_STACK = 32 * 1024 };

struct launch {
    char **argv;
    int folder, namespace, cgroup, uid;
    int descriptors[MAX_DESCRIPTORS], count;
    int error;
};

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
    int failed = setsid() < 0 || (launch->cgroup >= 0 && write(launch->cgroup, "0", 1) < 0) ||
                 setns(launch->namespace, CLONE_NEWNET) || fchdir(launch->folder) || renumber(launch) ||
                 (launch->uid && become(launch->uid)) || sigprocmask(SIG_SETMASK, &none, NULL);
    if (!failed) execve(launch->argv[0], launch->argv, environment);
    launch->error = errno;
    _exit(127);
}

/* `words` holds `count` NUL-terminated arguments. Returns the pid in the high half and the pidfd in the low. */
NATIVE(jlong, Syscalls, spawn, jbyteArray words, jint count, jint folder, jint namespace, jint cgroup, jint uid,
       jintArray descriptors) {
    struct launch launch = {.folder = folder, .namespace = namespace, .cgroup = cgroup, .uid = uid};
    launch.count = (*env)->GetArrayLength(env, descriptors);
    if (launch.count > MAX_DESCRIPTORS) return -EMFILE;
    (*env)->GetIntArrayRegion(env, descriptors, 0, launch.count, launch.descriptors);

    jbyte *text = (*env)->GetByteArrayElements(env, words, NULL);
    char *argv[count + 1], *next = (char *)text;
    for (int i = 0; i < count; i++) {
        argv[i] = next;
        while (*next++) {
        }
    }
    argv[count] = NULL;
    launch.argv = argv;

    /* The JVM's signal handlers must not run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    _Alignas(16) char stack[CHILD_STACK];
    int pidfd = -1;
    int flags = CLONE_VM | CLONE_VFORK | CLONE_NEWPID | CLONE_PIDFD | SIGCHLD;
    long pid = or_errno(clone(child, stack + sizeof stack, flags, &launch, &pidfd));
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
