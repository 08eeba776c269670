#include "process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "cgroup.h"
#include "memory.h"
#include "oom.h"
#include "readers.h"
#include "results.h"
#include "system.h"
#include "systemd.h"

enum {
    // How far a command may run ahead of a reader. The rest of the ring keeps what was sent but may not have arrived.
    MAX_UNREAD = 256 * 1024,
    LARGEST_PIPE = 1024 * 1024,
    // What is kept of waited commands, for a client that was cut off from their last bytes.
    KEPT_COMMANDS = 128,
    KEPT_BYTES = 8 * 1024 * 1024,
    // How soon after a kill for memory a shell has passed on its child's status.
    OOM_ECHO_SECONDS = 2,
};

// An event names its process by serial number, since the process may be freed before the event is handled.
enum source { STDOUT, STDERR, INPUT, TIMER, WAIT_TIMER, CGROUP, CHILDREN, PRESSURE, KERNEL_LOG, SOURCES };

pthread_mutex_t process_lock = PTHREAD_MUTEX_INITIALIZER;
static struct process *processes; // The latest to start or finish comes first.
static uint64_t last_serial;
static int events, child_signals;
static time_t stray_kill_until; // Until when a kill that matched no command may explain an exit.

static bool watch(int fd, uint64_t serial, enum source source) {
    bool urgent = source == CGROUP || source == PRESSURE;
    struct epoll_event event = {urgent            ? EPOLLPRI
                                : source == INPUT ? EPOLLOUT
                                                  : EPOLLIN,
                                {.u64 = serial * SOURCES + source}};
    return epoll_ctl(events, EPOLL_CTL_ADD, fd, &event) == 0;
}

// Closing isn't enough while a child that is being started has a copy.
static void forget(int *fd) {
    if (*fd >= 0) epoll_ctl(events, EPOLL_CTL_DEL, *fd, NULL);
    close_fd(fd);
}

static void wake_holders(struct process *p) {
    for (struct hold *hold = p->holds; hold; hold = hold->next) {
        if (hold->waiting) eventfd_write(hold->connection->wake, 1);
        hold->waiting = false;
    }
}

static void set_paused(struct process *p, bool paused) {
    if (p->paused == paused) return;
    p->paused = paused;
    for (int stream = STDOUT; stream <= STDERR; stream++) {
        if (p->output[stream] < 0) continue;
        if (paused)
            epoll_ctl(events, EPOLL_CTL_DEL, p->output[stream], NULL);
        else if (!watch(p->output[stream], p->serial, stream))
            close_fd(&p->output[stream]); // The writer gets an error, where it would otherwise hang.
    }
}

static size_t room(const struct process *p) {
    uint64_t unread = 0;
    for (struct hold *hold = p->holds; hold && !p->finished; hold = hold->next)
        if (hold->reads) unread = MAX(unread, p->ring.end - hold->offset);
    return unread >= MAX_UNREAD ? 0 : MAX_UNREAD - unread;
}

// What background children write after the exit is read and dropped, so that they neither block nor get SIGPIPE.
static void pump(struct process *p, int stream) {
    static uint8_t buffer[CHUNK];
    size_t wanted = room(p);
    if (wanted == 0) return set_paused(p, true);
    int fd = p->output[stream];
    // In place only once the ring has its full size, so that a command that prints little takes little.
    size_t capacity = p->ring.capacity;
    bool in_place = !p->finished && capacity == RING_SIZE;
    ssize_t got = fd < 0     ? 0
                  : in_place ? ring_read(&p->ring, fd, wanted, stream == STDERR)
                             : read(fd, buffer, MIN(wanted, sizeof buffer));
    if (got > 0) {
        p->owed[stream] -= MIN(p->owed[stream], (size_t)got);
        if (!p->finished && !in_place) ring_append(&p->ring, buffer, got, stream == STDERR);
        // A command that prints this much then runs for longer between two switches to the agent.
        if (p->ring.capacity > capacity && p->ring.capacity >= LARGEST_PIPE) fcntl(fd, F_SETPIPE_SZ, MAX_UNREAD);
        wake_holders(p);
        return;
    }
    p->owed[stream] = 0;
    if (got == 0 || errno != EAGAIN) forget(&p->output[stream]);
}

static void drop_whole_input(struct process *p) {
    if (p->whole_input >= 0) epoll_ctl(events, EPOLL_CTL_DEL, p->input, NULL);
    close_fd(&p->whole_input);
}

static void pass_input(struct process *p) {
    static uint8_t buffer[CHUNK];
    if (p->whole_input < 0) return;
    ssize_t got = pread(p->whole_input, buffer, sizeof buffer, p->passed);
    ssize_t written = got > 0 ? process_write(p, buffer, got) : 0;
    if (written > 0) p->passed += written;
    bool ended = got <= 0 && process_end_input(p);
    // Asked for no event, poll tells only that nobody is left to read.
    if (ended || poll(&(struct pollfd){.fd = p->input}, 1, 0) > 0) drop_whole_input(p);
}

static void unlink_process(struct process *p) {
    struct process **link = &processes;
    while (*link != p) link = &(*link)->next;
    *link = p->next;
}

static void push_process(struct process *p) {
    p->next = processes;
    processes = p;
}

// The leader's bytes are in the pipes by now: they end where a pipe runs dry, or at the most that one can hold.
static void drain(struct process *p) {
    if (!p->exited || p->finished) return;
    for (int stream = STDOUT; stream <= STDERR; stream++)
        while (p->owed[stream] > 0 && !p->paused) pump(p, stream);
    if (p->owed[STDOUT] > 0 || p->owed[STDERR] > 0) return;
    p->finished = true;
    if (!p->listed) cgroup_signal(p->serial, SIGKILL); // Nobody could find what it leaves behind.
    set_paused(p, false);
    unlink_process(p);
    push_process(p);
    wake_holders(p);
}

static void trim_table(void) {
    size_t commands = 0, bytes = 0;
    for (struct process **link = &processes, *p; (p = *link);) {
        bool idle = p->finished && !p->holds;
        bool over = idle && p->tree_gone && p->output[STDOUT] < 0 && p->output[STDERR] < 0;
        if (over && p->background) {
            *link = p->next;
            p->retired = true;
            results_keep(p);
            continue;
        }
        if (over && (!p->listed || ++commands > KEPT_COMMANDS)) {
            *link = p->next;
            process_free(p);
            continue;
        }
        if (idle && !p->background && (bytes += p->ring.capacity) > KEPT_BYTES) ring_drop(&p->ring);
        link = &p->next;
    }
}

static void check_tree(struct process *p) {
    if (p->cgroup_events < 0 && !cgroup_remove(p->serial)) {
        p->cgroup_events = cgroup_open_events(p->serial);
        if (p->cgroup_events < 0 || !watch(p->cgroup_events, p->serial, CGROUP)) return close_fd(&p->cgroup_events);
    }
    if (p->cgroup_events >= 0) {
        if (cgroup_is_populated(p->cgroup_events)) return;
        forget(&p->cgroup_events);
        cgroup_remove(p->serial);
    }
    p->tree_gone = true;
    forget(&p->timer);
}

// It waits for the holders, so that it doesn't delay the news of the exit.
void process_settle(struct process *p) {
    if (!p->finished || p->holds) return;
    forget(&p->wait_timer);
    if (p->background && (p->result_order == 0 || p->retired)) results_keep(p);
    if (!p->tree_gone) check_tree(p);
    trim_table();
}

void process_add(struct process *p) {
    p->serial = ++last_serial;
    p->timer = p->wait_timer = p->cgroup_events = -1;
    p->last_typed = '\n';
    p->paused = true;
    set_paused(p, false);
    push_process(p);
}

void process_free(struct process *p) {
    readers_drop_cuts(p);
    ring_free(&p->ring);
    free(p->words);
    free(p);
}

static bool set_timer(struct process *p, int *timer, enum source source, uint64_t millis) {
    struct itimerspec when = {.it_value = {millis / 1000, millis % 1000 * 1000000}};
    if (*timer < 0) {
        *timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
        if (*timer >= 0 && !watch(*timer, p->serial, source)) close_fd(timer);
    }
    return *timer >= 0 && timerfd_settime(*timer, 0, &when, NULL) == 0;
}

bool process_limit_wait(struct process *p, uint64_t millis) {
    return millis > 0 && set_timer(p, &p->wait_timer, WAIT_TIMER, millis);
}

bool process_started(struct process *p, uint64_t timeout) {
    if (timeout > 0 && !set_timer(p, &p->timer, TIMER, timeout)) return false;
    if (p->whole_input >= 0 && !watch(p->input, p->serial, INPUT)) return false;
    struct process *namesake = process_with_pid(p->pid);
    if (namesake && !namesake->background) namesake->listed = false;
    results_note_start(p->pid);
    p->listed = true;
    return true;
}

void process_exited(struct process *p, int status) {
    p->exited = true;
    clock_gettime(CLOCK_REALTIME, &p->ended_at);
    p->status = status;
    p->owed[STDOUT] = p->owed[STDERR] = LARGEST_PIPE;
    process_close_input(p);
    drain(p);
}

struct process *process_with_pid(pid_t pid) {
    struct process *p = processes;
    while (p && !(p->listed && p->pid == pid)) p = p->next;
    return p ? p : result_with_pid(pid);
}

struct process *process_after(uint64_t serial, bool running_only) {
    struct process *first = running_only ? NULL : result_after(serial);
    for (struct process *p = processes; p; p = p->next) {
        bool wanted = p->listed && !(running_only && p->exited);
        if (wanted && p->serial > serial && (!first || p->serial < first->serial)) first = p;
    }
    return first;
}

void process_for_each(void (*action)(struct process *p)) {
    for (struct process *p = processes; p; p = p->next) action(p);
}

void process_hold(struct process *p, struct hold *hold) {
    hold->next = p->holds;
    p->holds = hold;
}

void process_release(struct process *p, struct hold *hold) {
    struct hold **link = &p->holds;
    while (*link != hold) link = &(*link)->next;
    *link = hold->next;
    process_resume(p);
    process_settle(p);
}

void process_resume(struct process *p) {
    if (!p->paused || room(p) == 0) return;
    set_paused(p, false);
    drain(p);
}

ssize_t process_write(struct process *p, const uint8_t *data, size_t length) {
    ssize_t written = write(p->input, data, length);
    if (written > 0) p->last_typed = data[written - 1];
    return written;
}

bool process_end_input(struct process *p) {
    struct termios modes;
    if (!p->terminal) process_close_input(p);
    if (p->input < 0 || tcgetattr(p->input, &modes) < 0) return true;
    const uint8_t *end = &modes.c_cc[VEOF], last = p->last_typed;
    // Within a line, the first only hands over what has been typed.
    bool in_line =
        (modes.c_lflag & ICANON) && last != '\n' && last != *end && !(last == '\r' && (modes.c_iflag & ICRNL));
    return (!in_line || process_write(p, end, 1) > 0) && process_write(p, end, 1) > 0;
}

void process_close_input(struct process *p) {
    if (p->input >= 0) wake_holders(p);
    drop_whole_input(p);
    close_fd(&p->input);
}

void process_hang_up(struct process *p) {
    process_close_input(p);
    forget(&p->output[STDOUT]);
}

static time_t uptime(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec;
}

static void note_oom_victims(void) {
    for (struct victim victim; oom_next_victim(&victim);) {
        pthread_mutex_lock(&process_lock);
        struct process *p = processes;
        while (p && p->serial != victim.serial && (p->exited || p->leader != victim.pid)) p = p->next;
        if (p && !p->exited) p->oom_victim = true;
        if (!p && victim.gone) stray_kill_until = uptime() + OOM_ECHO_SECONDS;
        pid_t command = p && p->listed ? p->pid : 0;
        pthread_mutex_unlock(&process_lock);
        oom_announce(&victim, command);
    }
}

// A shell can reap its child before the agent has seen whose it was. It then exits with that child's signal.
static void claim_stray_kill(struct process *p, int status) {
    if (p->oom_victim || !WIFEXITED(status) || WEXITSTATUS(status) != 128 + SIGKILL) return;
    p->oom_victim = uptime() <= stray_kill_until;
    stray_kill_until = 0;
}

// Orphans come here too, and match no command.
static void reap(void) {
    struct signalfd_siginfo signal;
    if (read(child_signals, &signal, sizeof signal) < 0) return;
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        systemd_note_exit(pid, status);
        if (status != 0) note_oom_victims(); // The kernel logs a kill before its victim can exit.
        pthread_mutex_lock(&process_lock);
        struct process *p = processes;
        while (p && (p->exited || p->leader != pid)) p = p->next;
        if (p) {
            claim_stray_kill(p, status);
            process_exited(p, status);
            process_settle(p);
        }
        pthread_mutex_unlock(&process_lock);
    }
}

static void handle(struct process *p, enum source source) {
    if (source == TIMER) {
        forget(&p->timer);
        p->timed_out = !p->exited;
        if (p->exited && p->spares_daemons) return;
        cgroup_signal(p->serial, SIGKILL);
        if (!p->exited) kill(p->leader, SIGKILL); // Root may have moved it to another cgroup.
    } else if (source == WAIT_TIMER) {
        // Another cut may have set the timer again since this event.
        if (read(p->wait_timer, &(uint64_t){0}, sizeof(uint64_t)) < 0) return;
        forget(&p->wait_timer);
        readers_give_up(p);
    } else if (source == INPUT) {
        pass_input(p);
    } else if (source == CGROUP) {
        if (!p->tree_gone) check_tree(p);
    } else {
        pump(p, source);
        drain(p);
    }
    process_settle(p);
}

void supervisor_prepare(int memory_pressure, int kernel_log) {
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    events = must(epoll_create1(EPOLL_CLOEXEC), "make an epoll set");
    child_signals = must(signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC), "listen for children");
    must(watch(child_signals, 0, CHILDREN) ? 0 : -1, "listen for children");
    must(watch(kernel_log, 0, KERNEL_LOG) ? 0 : -1, "listen to the kernel's log");
    if (memory_pressure >= 0) must(watch(memory_pressure, 0, PRESSURE) ? 0 : -1, "listen for memory pressure");
}

static void handle_by_serial(uint64_t serial, enum source source) {
    pthread_mutex_lock(&process_lock);
    struct process *p = processes;
    while (p && p->serial != serial) p = p->next;
    if (p) handle(p, source);
    pthread_mutex_unlock(&process_lock);
}

void supervise(void) {
    for (;;) {
        struct epoll_event ready[16];
        int count = epoll_wait(events, ready, COUNT(ready), -1);
        for (int i = 0; i < count; i++) {
            enum source source = ready[i].data.u64 % SOURCES;
            if (source == CHILDREN)
                reap();
            else if (source == PRESSURE)
                memory_relieve();
            else if (source == KERNEL_LOG)
                note_oom_victims();
            else
                handle_by_serial(ready[i].data.u64 / SOURCES, source);
        }
    }
}
