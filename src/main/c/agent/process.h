// The table of commands, and the supervisor: the main thread, which gathers their output, reaps every child and
// enforces timeouts. Everything here but the supervisor's own two functions needs process_lock held.
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "connection.h"
#include "ring.h"

// A connection's hold on a command, which keeps it in the table. A reader's also holds back its output.
struct hold {
    struct hold *next;
    struct connection *connection; // NULL in the placeholder of a reader that was cut off.
    bool reads, waiting;
    uint64_t offset;

    uint64_t id; // The host's name for a reader that the command waits for if it is cut off, or else 0.
    uint32_t wait_millis;
    bool acknowledges; // Its client counts no offsets, so the agent remembers where it was cut off.
    bool cut_noted;
    _Atomic uint64_t acknowledged; // How much of the output the host has sent on to that client.
};

// Where a reader that acknowledges was cut off. Unlike its placeholder, this outlasts the wait and the command.
struct cut {
    struct cut *next;
    uint64_t reader, offset;
    bool passed_over; // Another such reader has come back since.
};

struct process {
    struct process *next;
    uint64_t serial; // Unlike the pid, never used again.
    pid_t pid;       // As the guest's programs see it.
    pid_t leader;    // As the agent sees it, which differs under systemd.
    bool listed;     // Not before it has started, nor after its pid has gone to another command.
    bool terminal;
    struct timespec started_at, ended_at;

    bool exited;    // The leader has.
    bool finished;  // And all that it wrote is in the ring.
    bool tree_gone; // And nothing is left in its cgroup.
    bool timed_out;
    bool oom_victim;     // The kernel has killed one of its processes for lack of memory.
    bool spares_daemons; // Its timeout lapses when the leader exits.
    int status;

    int input, output[2], timer, wait_timer, cgroup_events;
    int whole_input; // A file that the supervisor passes to the input, or -1.
    off_t passed;
    uint8_t last_typed;
    bool paused;
    size_t owed[2]; // After the exit: how much more of a stream may still be the leader's.
    struct ring ring;
    struct hold *holds;
    struct cut *cuts;

    bool background;       // It leaves a result. See results.h.
    bool streamed;         // Its first reader was sent all of that result, so it is among the first to be dropped.
    bool retired;          // It has left the supervisor's table, and is only a result.
    bool compact;          // Its output has left the memory, and its words are shortened.
    uint64_t result_order; // Its place among the results by the time of its end, or 0 before that.
    off_t saved_at;
    size_t saved_bytes; // What its output takes in the results' file.

    uint32_t argc;
    bool argv_cut;
    size_t words_length;
    char *words; // The user, the note, then argv, each ended by NUL.
};

extern pthread_mutex_t process_lock;

void supervisor_prepare(int memory_pressure, int kernel_log);
_Noreturn void supervise(void);

// Takes over a process whose descriptors are open, before its leader exists.
void process_add(struct process *p);
// Lists it, and starts passing on its whole input. Fails if the timeout, in milliseconds and 0 for none, can't be set.
bool process_started(struct process *p, uint64_t timeout);
void process_exited(struct process *p, int status);

void process_free(struct process *p);

// These two find results too.
struct process *process_with_pid(pid_t pid);
// The listed one that started next after this serial number.
struct process *process_after(uint64_t serial, bool running_only);
// The action must not free the process.
void process_for_each(void (*action)(struct process *p));

void process_hold(struct process *p, struct hold *hold);
// The process may be freed.
void process_release(struct process *p, struct hold *hold);
// Called when a reader has moved on.
void process_resume(struct process *p);
// Cleans up after a command that has finished and that nothing holds. The process may be freed.
void process_settle(struct process *p);
// Has the supervisor give up on the readers that were cut off, after this many milliseconds from now.
bool process_limit_wait(struct process *p, uint64_t millis);

// Like write, to the command's input. Neither of these two waits; they fail with EAGAIN.
ssize_t process_write(struct process *p, const uint8_t *data, size_t length);
// Closes a pipe, or types a terminal's end of file.
bool process_end_input(struct process *p);
void process_close_input(struct process *p);
void process_hang_up(struct process *p);
