#include "spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include <linux/sched.h>

#include "cgroup.h"
#include "results.h"
#include "system.h"
#include "systemd.h"

enum { CHILD_STACK = 64 * 1024 };

static bool open_terminal(struct launch *launch, int *input, int *output) {
    *output = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    if (*output < 0 || ioctl(*output, TIOCSPTLCK, &(int){0}) < 0) return false;
    launch->child_ends[0] = ioctl(*output, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
    struct termios modes;
    if (launch->child_ends[0] < 0 || tcgetattr(*output, &modes) < 0) return false;
    modes.c_iflag |= IUTF8;
    *input = fcntl(*output, F_DUPFD_CLOEXEC, 0);
    return *input >= 0 && tcsetattr(*output, TCSANOW, &modes) == 0 && ioctl(*output, TIOCSWINSZ, &launch->window) == 0;
}

static bool open_pipe(int *reading, int *writing, const int *agents) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) return false;
    *reading = ends[0];
    *writing = ends[1];
    return fcntl(*agents, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_pipes(struct launch *launch, int *input, int output[2]) {
    int *child = launch->child_ends;
    return (launch->wants_stdin ? open_pipe(&child[0], input, input)
                                : (child[0] = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0) &&
           open_pipe(&output[0], &child[1], &output[0]) && open_pipe(&output[1], &child[2], &output[1]);
}

static void close_child_ends(struct launch *launch) {
    for (int i = 0; i < 3; i++) close_fd(&launch->child_ends[i]);
}

bool open_streams(struct launch *launch, int *input, int output[2]) {
    *input = output[0] = output[1] = launch->child_ends[0] = launch->child_ends[1] = launch->child_ends[2] = -1;
    // They must be the user's own, or opening /dev/stderr or the terminal by name would be refused.
    setfsuid(launch->account->uid);
    bool opened = launch->window.ws_col ? open_terminal(launch, input, output) : open_pipes(launch, input, output);
    setfsuid(0);
    if (opened) return true;
    close_child_ends(launch);
    close_fd(input);
    close_fd(&output[0]);
    close_fd(&output[1]);
    return false;
}

// The place of the variable that the text names, or the NULL at the end.
static const char **find_variable(const char **env, const char *text) {
    size_t length = strcspn(text, "=") + 1;
    while (*env && strncmp(*env, text, length) != 0) env++;
    return env;
}

static void add_default(const char **env, const char *text) {
    const char **place = find_variable(env, text);
    if (*place) return;
    place[0] = text;
    place[1] = NULL;
}

// From here to clone_into, code runs in the child. That shares the agent's memory while the calling thread waits, so
// it takes no lock and allocates nothing.

static _Noreturn void give_up(struct launch *launch, enum reason reason) {
    launch->failure = reason;
    launch->error = errno;
    _exit(127);
}

// Like execvp, but by the command's PATH, not the agent's, and with no fallback to a shell.
static void execute(const struct launch *launch) {
    char **argv = (char **)launch->argv, **env = (char **)launch->env;
    if (strchr(argv[0], '/')) {
        execve(argv[0], argv, env);
        return;
    }
    int error = ENOENT;
    for (const char *folder = *find_variable(launch->env, "PATH=") + strlen("PATH=");;) {
        int length = strcspn(folder, ":");
        char path[PATH_MAX];
        if (snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", argv[0]) < PATH_MAX &&
            access(path, F_OK) == 0) {
            execve(path, argv, env);
            error = errno;
            if (error != EACCES) break;
        }
        if (!folder[length]) break;
        folder += length + 1;
    }
    errno = error;
}

static _Noreturn void run_child(struct launch *launch) {
    // Pids come round again, but one that names a kept result must go on naming it. The parent tries the next.
    pid_t pid = syscall(SYS_getpid);
    if (results_own_pid(pid)) _exit(0);
    *launch->pid = pid;
    *launch->leader = launch->child;
    if (launch->namespaces >= 0 && syscall(SYS_setns, launch->namespaces, CLONE_NEWNS | CLONE_NEWCGROUP) < 0)
        give_up(launch, FAIL_SYSTEM);

    const struct account *account = launch->account;
    bool terminal = launch->window.ws_col;
    if (setsid() < 0 || (terminal && ioctl(launch->child_ends[0], TIOCSCTTY, 0) < 0)) give_up(launch, FAIL_SYSTEM);
    for (int fd = 0; fd < 3; fd++)
        if (dup2(launch->child_ends[terminal ? 0 : fd], fd) < 0) give_up(launch, FAIL_SYSTEM);
    if (setpriority(PRIO_PROCESS, 0, 0) < 0 || take_groups(account) < 0 || syscall(SYS_setgid, account->gid) < 0 ||
        syscall(SYS_setuid, account->uid) < 0)
        give_up(launch, FAIL_SYSTEM);

    // An account without a home, such as nobody, starts in /.
    if (launch->cwd[0] != '/' && chdir(account->home) < 0 && launch->cwd[0]) give_up(launch, FAIL_CWD);
    if (launch->cwd[0] && chdir(launch->cwd) < 0) give_up(launch, FAIL_CWD);

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execute(launch);
    give_up(launch, FAIL_EXEC);
}

// A vfork straight into the cgroup. Moving a child there would wait for an RCU grace period, and a plain fork would
// copy the agent's page tables. libc has no wrapper for clone3, whose child begins on an empty stack.
static long clone_into(int cgroup, struct launch *launch) {
    _Alignas(16) char stack[CHILD_STACK];
    struct clone_args arguments = {
        .flags = CLONE_VM | CLONE_VFORK | CLONE_INTO_CGROUP | CLONE_PARENT_SETTID,
        .parent_tid = (uintptr_t)&launch->child,
        .exit_signal = SIGCHLD,
        .stack = (uintptr_t)stack,
        .stack_size = sizeof stack,
        .cgroup = cgroup,
    };
    long result = SYS_clone3;
    __asm__ volatile("syscall\n"
                     "test %%rax, %%rax\n"
                     "jnz 1f\n"
                     "mov %%rdx, %%rdi\n"
                     "call *%%rbx\n"
                     "1:"
                     : "+a"(result)
                     : "D"(&arguments), "S"(sizeof arguments), "d"(launch), "b"(run_child)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

bool spawn(struct launch *launch, uint64_t serial, pid_t *pid, pid_t *leader) {
    const struct account *account = launch->account;
    char home[sizeof account->home + 8], user[MAX_ID_NAME + 8], logname[MAX_ID_NAME + 8];
    char shell[sizeof account->shell + 8];
    snprintf(home, sizeof home, "HOME=%s", account->home);
    snprintf(user, sizeof user, "USER=%s", account->name);
    snprintf(logname, sizeof logname, "LOGNAME=%s", account->name);
    snprintf(shell, sizeof shell, "SHELL=%s", account->shell);
    const char *defaults[DEFAULT_VARIABLES] = {
        "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "LANG=C.UTF-8",
        home,
        user,
        logname,
        shell,
        launch->window.ws_col ? "TERM=xterm-256color" : NULL,
    };
    for (size_t i = 0; i < COUNT(defaults) && defaults[i]; i++) add_default(launch->env, defaults[i]);

    launch->failure = FAIL_SYSTEM;
    launch->error = 0;
    int cgroup = cgroup_create(serial);
    long result = cgroup < 0 ? -errno : 0;
    launch->pid = pid;
    launch->leader = leader;
    if (!systemd_enter(&launch->namespaces)) result = -errno;
    for (int tries = 0; result >= 0 && *pid == 0; tries++)
        result = tries < 2 * MAX_RESULTS ? clone_into(cgroup, launch) : -EAGAIN;
    systemd_leave(launch->namespaces);
    if (result < 0) launch->error = -result;
    close_fd(&cgroup);
    close_child_ends(launch);
    return launch->error == 0;
}
