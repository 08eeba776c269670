#include "server.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "commands.h"
#include "diff.h"
#include "disk.h"
#include "files.h"
#include "machine.h"
#include "mounts.h"
#include "port.h"
#include "system.h"
#include "systemd.h"
#include "volumes.h"

enum { BACKLOG = 512, STACK = 512 * 1024, REMEMBERED_CALLS = 256, RETRY_MICROSECONDS = 10000 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct connection *connections;
static uint64_t recent_calls[REMEMBERED_CALLS];
static size_t call_count;

// The host sends a call again when a kept connection fails under it, and can't know whether the first arrived.
static bool seen_before(uint64_t call) {
    bool seen = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < REMEMBERED_CALLS; i++) seen |= recent_calls[i] == call;
    recent_calls[call_count++ % REMEMBERED_CALLS] = call;
    pthread_mutex_unlock(&lock);
    return seen;
}

// Without its volumes, such a call could write to the folder that one should have hidden.
static bool needs_volumes(enum operation operation) {
    return operation == OP_START || operation == OP_CONNECT || (operation >= OP_STAT && operation < OP_ATTACH_DISK);
}

static void dispatch(struct connection *c) {
    enum operation operation = take_u8(c);
    uint64_t call = take_u64(c);
    if (!request_ok(c)) return;
    if (call != 0 && seen_before(call)) return fail(c, FAIL_REPEATED, 0, "");
    int error = needs_volumes(operation) ? volumes_await() : 0;
    if (error) return fail(c, FAIL_SYSTEM, error, "mount a volume");
    switch (operation) {
    case OP_PING: return op_ping(c);
    case OP_RESET: return op_reset(c);
    case OP_SET_CLOCK: return op_set_clock(c);
    case OP_SYNC: return op_sync(c);
    case OP_FREEZE: return op_freeze(c);
    case OP_THAW: return op_thaw(c);
    case OP_STATS: return op_stats(c);
    case OP_CONNECT: return op_connect(c);
    case OP_GROW_DISK: return op_grow_disk(c);
    case OP_START_SYSTEMD: return op_start_systemd(c);
    case OP_SET_VOLUMES: return op_set_volumes(c);
    case OP_INPUT: return op_input(c);
    case OP_START: return op_start(c);
    case OP_ATTACH: return op_attach(c);
    case OP_DETACH: return op_detach(c);
    case OP_ACKNOWLEDGE: return; // It crossed the end of its stream, and has no reply.
    case OP_REWIND: return op_rewind(c);
    case OP_PROCESSES: return op_processes(c);
    case OP_SIGNAL: return op_signal(c);
    case OP_STDIN: return op_stdin(c);
    case OP_RESIZE: return op_resize(c);
    case OP_STAT: return as_user(c, op_stat);
    case OP_READ: return as_user(c, op_read);
    case OP_WALK: return as_user(c, op_walk);
    case OP_WRITE: return as_user(c, op_write);
    case OP_WRITE_MORE: return op_write_more(c);
    case OP_MKDIR: return as_user(c, op_mkdir);
    case OP_MOVE: return as_user(c, op_move);
    case OP_REMOVE: return as_user(c, op_remove);
    case OP_LINK: return as_user(c, op_link);
    case OP_SET_ATTRIBUTES: return as_user(c, op_set_attributes);
    case OP_WATCH: return as_user(c, op_watch);
    case OP_MOUNT_PAIR: return op_mount_pair(c);
    case OP_LIST_PAIR: return op_list_pair(c);
    case OP_COMPARE_PAIR: return op_compare_pair(c);
    case OP_READ_SIDE: return op_read_side(c);
    case OP_ENTER_DISK: return op_enter_disk(c);
    case OP_ATTACH_DISK: return op_attach_disk(c);
    case OP_MOUNT: return op_mount(c);
    case OP_UNMOUNT_ALL: return op_unmount_all(c);
    case OP_COPY: return as_user(c, op_copy);
    }
    fail_number(c, FAIL_UNKNOWN_OPERATION, operation);
}

static void release(struct connection *c) {
    pthread_mutex_lock(&lock);
    struct connection **link = &connections;
    while (*link != c) link = &(*link)->next;
    *link = c->next;
    pthread_mutex_unlock(&lock);
    close_fd(&c->whole_input);
    close_fd(&c->wake);
    close_fd(&c->fd);
    free(c);
}

static void *serve(void *connection) {
    struct connection *c = connection;
    while (next_request(c)) dispatch(c);
    thaw_if_frozen_by(c);
    abandon_upload(c);
    release(c);
    return NULL;
}

static bool start_thread(void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    errno = pthread_create(&thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return errno == 0;
}

static void admit(int fd) {
    struct connection *c = calloc(1, sizeof *c);
    if (!c) return close_fd(&fd);
    c->fd = fd;
    c->whole_input = -1;
    c->wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    pthread_mutex_lock(&lock);
    c->next = connections;
    connections = c;
    pthread_mutex_unlock(&lock);
    if (c->wake < 0 || !start_thread(serve, c)) release(c);
}

static void *accept_connections(void *listener) {
    for (;;) {
        int fd = accept4((intptr_t)listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            admit(fd);
        else if (errno != ECONNABORTED)
            usleep(RETRY_MICROSECONDS); // Out of memory or descriptors, with the connection still queued.
    }
    return NULL;
}

void server_start(int listener) {
    must(listen(listener, BACKLOG), "listen on port %d", AGENT_PORT);
    must(start_thread(accept_connections, (void *)(intptr_t)listener) ? 0 : -1, "start a thread");
}

void server_drop_others(struct connection *c) {
    pthread_mutex_lock(&lock);
    for (struct connection *other = connections; other; other = other->next)
        if (other != c && !atomic_exchange(&other->lost, true)) shutdown(other->fd, SHUT_RDWR);
    pthread_mutex_unlock(&lock);
}
