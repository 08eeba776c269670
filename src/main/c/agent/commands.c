// Nothing here blocks while it holds process_lock: not on the host, nor on a command.
#include "commands.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cgroup.h"
#include "process.h"
#include "readers.h"
#include "results.h"
#include "spawn.h"
#include "system.h"

enum { MAX_LISTED_WORDS = 48 * 1024, MAX_NOTE = 16 * 1024, REPLIES_BETWEEN_ACKNOWLEDGEMENTS = 16 };

// What the agent does with a command once it runs.
struct handling {
    enum reader reader;
    bool listed, spares_daemons;
    uint64_t timeout;
    const char *note;
};

static void lock(void) { pthread_mutex_lock(&process_lock); }

static void unlock(void) { pthread_mutex_unlock(&process_lock); }

// Returns with the lock held, or else fails the operation.
static struct process *lock_process(struct connection *c, uint32_t pid) {
    if (!request_ok(c)) return NULL;
    lock();
    struct process *p = process_with_pid(pid);
    if (p) return p;
    bool dropped = result_was_dropped(pid);
    unlock();
    char subject[16];
    snprintf(subject, sizeof subject, "%" PRIu32, pid);
    // Older agents, which forget results unnoticed, give no errno.
    fail(c, FAIL_NO_PROCESS, dropped ? ESTALE : ESRCH, subject);
    return NULL;
}

// An older host sends none of the fields that were added at the end of a request.
static bool has_more(const struct connection *c) { return c->at < c->end; }

static void take_wait(struct connection *c, struct hold *reader) {
    if (!has_more(c)) return;
    reader->id = take_u64(c);
    reader->wait_millis = take_u32(c);
    reader->acknowledges = has_more(c) && take_u8(c);
}

static void put_exit(struct connection *c, const struct process *p) {
    int signal = WIFSIGNALED(p->status) ? WTERMSIG(p->status) : 0;
    put_u32(c, signal ? 128 + signal : WEXITSTATUS(p->status));
    put_u32(c, signal);
    put_u8(c, p->timed_out);
}

// A command that succeeds has coped with the loss.
static bool failed_for_memory(const struct process *p) { return p->oom_victim && p->status != 0 && !p->timed_out; }

static void describe_and_unlock(struct connection *c, const struct process *p) {
    size_t user_length = strlen(p->words) + 1, head = user_length + strlen(p->words + user_length) + 1;
    reply_begin(c, REPLY_PROCESS);
    put_u32(c, p->pid);
    put_u8(c, p->terminal);
    put_time(c, p->started_at);
    put_u64(c, p->ring.end);
    put_u8(c, p->exited);
    put_exit(c, p);
    put_bytes(c, p->words, head);
    put_u32(c, p->argc);
    put_bytes(c, p->words + head, p->words_length - head);
    put_u8(c, true); // Older agents end the frame before this.
    put_u8(c, p->argv_cut);
    uint64_t cut_offset;
    put_u8(c, readers_cut_at(p, &cut_offset));
    put_u64(c, cut_offset);
    put_u8(c, failed_for_memory(p));
    put_u8(c, p->exited);
    if (p->exited) put_time(c, p->ended_at);
    unlock();
    reply_end(c);
}

// Gives up the lock while it reads from the disk.
static struct run next_run(struct process *p, uint64_t offset, uint8_t *buffer) {
    if (p->saved_bytes == 0) return ring_run(&p->ring, offset, CHUNK);
    unlock();
    struct run run = results_read(p, offset, buffer);
    lock();
    return run;
}

static void put_gap(struct connection *c, struct hold *reader, uint64_t to) {
    reader->offset = to;
    reply_begin(c, REPLY_GAP);
    put_u64(c, to);
}

// Puts the reader's next output or gap, if there is any.
static bool put_output(struct connection *c, struct process *p, struct hold *reader) {
    uint8_t buffer[CHUNK];
    struct run run;
    if (reader->offset == p->ring.end) return false;
    if (reader->offset < p->ring.start) {
        put_gap(c, reader, p->ring.start);
    } else if ((run = next_run(p, reader->offset, buffer)).length == 0) {
        put_gap(c, reader, p->ring.end);
    } else {
        reader->offset += run.length;
        reply_begin(c, REPLY_OUTPUT);
        put_u8(c, p->terminal ? CHANNEL_PTY : run.marked ? CHANNEL_STDERR : CHANNEL_STDOUT);
        put_bytes(c, run.bytes, run.length);
    }
    process_resume(p);
    return true;
}

static void stream_output(struct connection *c, struct process *p, struct hold *reader) {
    bool ended = false;
    for (unsigned turn = 1; !ended && !c->lost; turn++) {
        if (turn % REPLIES_BETWEEN_ACKNOWLEDGEMENTS == 0) reader_take_acknowledgements(reader);
        lock();
        bool replied = put_output(c, p, reader);
        if (!replied && p->finished) {
            reply_begin(c, REPLY_DONE);
            put_exit(c, p);
            put_u8(c, failed_for_memory(p));
            replied = ended = true;
        }
        reader->waiting = !replied;
        unlock();
        if (replied)
            reply_end(c);
        else
            await(c, -1, 0);
    }
    flush(c); // Before the release, which cleans up.
    if (c->lost) reader_take_acknowledgements(reader);
}

static struct process *new_process(const struct launch *launch, const char *note) {
    size_t size = strlen(launch->account->name) + 1 + strlen(note) + 1;
    for (const char **word = launch->argv; *word; word++) size += strlen(*word) + 1;
    struct process *p = calloc(1, sizeof *p);
    if (!p) return NULL;
    p->argv_cut = size > MAX_LISTED_WORDS;
    size = MIN(size, MAX_LISTED_WORDS);
    if (!(p->words = calloc(1, size))) {
        free(p);
        return NULL;
    }
    p->words_length = stpcpy(stpcpy(p->words, launch->account->name) + 1, note) + 1 - p->words;
    for (const char **word = launch->argv; *word && p->words_length < size; word++, p->argc++) {
        size_t length = strnlen(*word, size - p->words_length - 1);
        memcpy(p->words + p->words_length, *word, length);
        p->words_length += length + 1;
    }
    p->terminal = launch->window.ws_col;
    clock_gettime(CLOCK_REALTIME, &p->started_at);
    return p;
}

static void run(struct connection *c, struct launch *launch, struct handling handling, struct hold *hold) {
    struct process *p = new_process(launch, handling.note);
    if (!p || !open_streams(launch, &p->input, p->output)) {
        fail(c, FAIL_SYSTEM, errno, launch->argv[0]);
        if (p) process_free(p);
        return;
    }
    p->spares_daemons = handling.spares_daemons;
    p->whole_input = c->whole_input;
    c->whole_input = -1;
    lock();
    process_add(p);
    process_hold(p, hold);
    unlock();

    bool started = spawn(launch, p->serial, &p->pid, &p->leader);
    lock();
    if (started && !process_started(p, handling.timeout)) {
        launch->error = errno;
        cgroup_signal(p->serial, SIGKILL);
        started = false;
    }
    if (started) {
        p->listed = handling.listed;
        // A client that can attach again may leave without reading what was sent to it, and nothing would tell.
        if (!hold->reads || hold->id != 0) results_reserve(p);
        describe_and_unlock(c, p);
        if (hold->reads)
            stream_output(c, p, hold);
        else
            reply_empty(c, REPLY_DONE);
    } else {
        if (p->pid == 0) process_exited(p, 0); // There is no child to reap.
        hold->id = 0;
        unlock();
        fail(c, launch->failure, launch->error, launch->failure == FAIL_CWD ? launch->cwd : launch->argv[0]);
    }
    lock();
    if (handling.reader == READER_OWNER && p->terminal && c->lost) process_hang_up(p);
    if (handling.reader == READER_ATTACHED && c->lost) results_reserve(p); // Its client never got the result.
    p->streamed = hold->id != 0 && !c->lost;
    reader_leave(p, hold);
    unlock();
}

static struct winsize take_window(struct connection *c) {
    uint32_t columns = take_u32(c);
    return (struct winsize){.ws_col = columns, .ws_row = take_u32(c)};
}

void op_input(struct connection *c) {
    bool first = take_u8(c);
    size_t length;
    const uint8_t *data = take_rest(c, &length);
    if (!request_ok(c)) return;
    if (first) {
        close_fd(&c->whole_input);
        c->whole_input = memfd_create("input", MFD_CLOEXEC);
    }
    if (c->whole_input >= 0 && write_all(c->whole_input, data, length)) return reply_empty(c, REPLY_DONE);
    close_fd(&c->whole_input);
    fail(c, FAIL_SYSTEM, errno, "keep the input");
}

void op_start(struct connection *c) {
    struct account account;
    struct launch launch = {.account = &account};
    struct handling handling = {.reader = take_u8(c)};
    handling.listed = take_u8(c);
    launch.wants_stdin = take_u8(c);
    launch.window = take_window(c);
    handling.timeout = take_u64(c);
    handling.spares_daemons = take_u8(c);
    handling.note = take_text(c);
    const char *user = take_text(c);
    launch.cwd = take_text(c);
    launch.argv = take_texts(c, 0);
    launch.env = take_texts(c, DEFAULT_VARIABLES);
    struct hold hold = {.connection = c, .reads = handling.reader != READER_NONE};
    take_wait(c, &hold);
    if (!launch.argv || !launch.env) {
        fail(c, FAIL_SYSTEM, ENOMEM, "read the command");
    } else {
        c->malformed |= !launch.argv[0] || strlen(handling.note) > MAX_NOTE;
        if (request_ok(c) && account_find(c, user, &account)) {
            account_free(&account); // Only the files' text goes, which a long command would hold for nothing.
            run(c, &launch, handling, &hold);
        }
    }
    close_fd(&c->whole_input);
    free(launch.argv);
    free(launch.env);
}

void op_attach(struct connection *c) {
    uint32_t pid = take_u32(c);
    struct hold reader = {.connection = c, .reads = true, .offset = take_u64(c)};
    take_wait(c, &reader);
    struct process *p = lock_process(c, pid);
    if (!p) return;
    uint64_t end = p->ring.end;
    if (reader.offset > end) {
        unlock();
        return fail_number(c, FAIL_BEYOND_OUTPUT, end);
    }
    reader_join(p, &reader);
    describe_and_unlock(c, p);
    stream_output(c, p, &reader);
    lock();
    reader_leave(p, &reader);
    unlock();
}

void op_detach(struct connection *c) {
    uint32_t pid = take_u32(c);
    uint64_t reader = take_u64(c);
    c->malformed |= reader == 0;
    struct process *p = lock_process(c, pid);
    if (!p) return;
    reader_detach(p, reader);
    unlock();
    reply_empty(c, REPLY_DONE);
}

void op_rewind(struct connection *c) {
    uint32_t pid = take_u32(c);
    uint64_t reader = take_u64(c), offset = take_u64(c);
    c->malformed |= reader == 0;
    struct process *p = lock_process(c, pid);
    if (!p) return;
    reader_rewind(p, reader, offset);
    unlock();
    reply_empty(c, REPLY_DONE);
}

void commands_forget_readers(void) {
    lock();
    process_for_each(readers_forget);
    unlock();
}

void op_processes(struct connection *c) {
    uint32_t pid = take_u32(c);
    bool running_only = has_more(c) && take_u8(c);
    struct process *p;
    if (pid != 0 || c->malformed) {
        if (!(p = lock_process(c, pid))) return;
        describe_and_unlock(c, p);
    } else {
        lock();
        for (uint64_t serial = 0; (p = process_after(serial, running_only)); lock()) {
            serial = p->serial;
            describe_and_unlock(c, p);
        }
        unlock();
    }
    reply_empty(c, REPLY_DONE);
}

void op_signal(struct connection *c) {
    uint32_t pid = take_u32(c), signal = take_u32(c);
    struct process *p = lock_process(c, pid);
    if (!p) return;
    uint64_t serial = p->serial;
    if (signal == SIGKILL && !p->exited) kill(p->leader, SIGKILL); // Root may have moved it to another cgroup.
    unlock();
    if (cgroup_signal(serial, signal) < 0) return fail(c, FAIL_SYSTEM, errno, "send the signal");
    reply_empty(c, REPLY_DONE);
}

// After a write has failed: gives up the lock while the command doesn't read. False if it never will.
static bool await_room(struct process *p, struct hold *hold) {
    // A full terminal that nobody has open would poll as ready for ever.
    if (errno != EAGAIN || (p->terminal && p->output[0] < 0)) return false;
    int input = p->input;
    hold->waiting = true;
    unlock();
    bool present = await(hold->connection, input, POLLOUT);
    lock();
    return present;
}

static bool feed(struct process *p, struct hold *hold, const uint8_t *data, size_t length, bool last) {
    for (size_t done = 0; done < length;) {
        ssize_t written = process_write(p, data + done, length - done);
        if (written > 0)
            done += written;
        else if (written == 0 || !await_room(p, hold))
            return false;
    }
    while (last && !process_end_input(p))
        if (!await_room(p, hold)) return false;
    return true;
}

void op_stdin(struct connection *c) {
    uint32_t pid = take_u32(c);
    bool last = take_u8(c);
    size_t length;
    const uint8_t *data = take_rest(c, &length);
    struct process *p = lock_process(c, pid);
    if (!p) return;
    struct hold hold = {.connection = c};
    process_hold(p, &hold);
    bool fed = feed(p, &hold, data, length, last);
    process_release(p, &hold);
    unlock();
    if (!fed) return fail_number(c, FAIL_STDIN_CLOSED, pid);
    reply_empty(c, REPLY_DONE);
}

void op_resize(struct connection *c) {
    uint32_t pid = take_u32(c);
    struct winsize window = take_window(c);
    struct process *p = lock_process(c, pid);
    if (!p) return;
    bool terminal = p->terminal;
    if (terminal && p->input >= 0) ioctl(p->input, TIOCSWINSZ, &window);
    unlock();
    if (!terminal) return fail_number(c, FAIL_NO_TERMINAL, pid);
    reply_empty(c, REPLY_DONE);
}
