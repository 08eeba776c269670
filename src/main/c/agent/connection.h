// Frames on one connection from the host. Only the connection's own thread may call these.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

#include "protocol.h"

struct connection {
    struct connection *next;
    int fd;
    int wake;                // An eventfd by which other threads end a wait.
    atomic_bool lost;        // The host is gone, or a reset dropped it.
    struct upload *upload;   // A file that is being written.
    int whole_input;         // The whole input of the next command to start, or -1.
    const uint8_t *at, *end; // The rest of the current request.
    bool malformed;
    size_t in_start, in_end, reply_start, out_end;
    // Less than a chunk is ever waiting, and no reply is longer than a chunk and its header.
    uint8_t out[2 * CHUNK + 64];
    uint8_t in[sizeof(uint32_t) + MAX_FRAME];
};

// Waits for a request, first sending what is pending. False when the connection is over.
bool next_request(struct connection *c);

// A field that is missing reads as zero or empty, and makes request_ok fail the operation.
uint8_t take_u8(struct connection *c);
uint32_t take_u32(struct connection *c);
uint64_t take_u64(struct connection *c);
struct timespec take_time(struct connection *c);
const char *take_text(struct connection *c);
const uint8_t *take_bytes(struct connection *c, size_t length);
const uint8_t *take_rest(struct connection *c, size_t *length);
// A list to free, ended by NULL and with room for `spare` more, whose texts stay in the request.
const char **take_texts(struct connection *c, size_t spare);
bool request_ok(struct connection *c);

// Replies gather in a buffer and leave together. Only reply_end blocks, so the rest may be called under a lock.
void reply_begin(struct connection *c, enum reply kind);
void put_u8(struct connection *c, uint8_t value);
void put_u32(struct connection *c, uint32_t value);
void put_u64(struct connection *c, uint64_t value);
void put_time(struct connection *c, struct timespec value);
void put_text(struct connection *c, const char *text);
void put_bytes(struct connection *c, const void *data, size_t length);
void reply_end(struct connection *c);

// Reads up to a chunk straight into a DATA reply, which it leaves out if nothing came. Returns as read does.
ssize_t reply_with_read(struct connection *c, int fd, size_t most);

// The same for more at once, with no copy: the file's cached pages pass through this empty pipe.
ssize_t reply_with_splice(struct connection *c, int fd, size_t most, const int pipe[2]);
void reply_empty(struct connection *c, enum reply kind);
void fail(struct connection *c, enum reason reason, int error, const char *subject);
void fail_number(struct connection *c, enum reason reason, uint64_t subject);

void flush(struct connection *c);

// Sends what is pending, then waits for the events on fd (if not -1) or a wake. False if the host left meanwhile.
bool await(struct connection *c, int fd, short events);
