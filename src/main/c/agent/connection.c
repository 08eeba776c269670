#include "connection.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "system.h"

enum { LENGTH = sizeof(uint32_t), MAX_SUBJECT = 1024 };

void flush(struct connection *c) {
    if (!c->lost && !write_all(c->fd, c->out, c->out_end)) c->lost = true;
    c->out_end = 0;
}

static bool receive(struct connection *c, size_t wanted) {
    if (c->in_end - c->in_start >= wanted) return !c->lost;
    flush(c);
    memmove(c->in, c->in + c->in_start, c->in_end - c->in_start);
    c->in_end -= c->in_start;
    c->in_start = 0;
    while (!c->lost && c->in_end < wanted) {
        ssize_t got = read(c->fd, c->in + c->in_end, sizeof c->in - c->in_end);
        if (got > 0)
            c->in_end += got;
        else if (got == 0 || errno != EINTR)
            c->lost = true;
    }
    return !c->lost;
}

bool next_request(struct connection *c) {
    uint32_t length;
    if (!receive(c, LENGTH)) return false;
    memcpy(&length, c->in + c->in_start, LENGTH);
    length = be32toh(length);
    if (length > MAX_FRAME || !receive(c, LENGTH + length)) return false;
    c->at = c->in + c->in_start + LENGTH;
    c->end = c->at + length;
    c->in_start += LENGTH + length;
    c->malformed = false;
    return true;
}

const uint8_t *take_bytes(struct connection *c, size_t length) {
    if ((size_t)(c->end - c->at) < length) {
        c->malformed = true;
        return NULL;
    }
    c->at += length;
    return c->at - length;
}

static uint64_t take_number(struct connection *c, size_t length) {
    const uint8_t *bytes = take_bytes(c, length);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < length; i++) value = value << 8 | bytes[i];
    return value;
}

uint8_t take_u8(struct connection *c) { return take_number(c, sizeof(uint8_t)); }

uint32_t take_u32(struct connection *c) { return take_number(c, sizeof(uint32_t)); }

uint64_t take_u64(struct connection *c) { return take_number(c, sizeof(uint64_t)); }

struct timespec take_time(struct connection *c) {
    time_t seconds = take_u64(c);
    return (struct timespec){seconds, take_u32(c)};
}

const char *take_text(struct connection *c) {
    const uint8_t *text = take_bytes(c, strnlen((const char *)c->at, c->end - c->at) + 1);
    return text ? (const char *)text : "";
}

const uint8_t *take_rest(struct connection *c, size_t *length) {
    *length = c->end - c->at;
    return take_bytes(c, *length);
}

const char **take_texts(struct connection *c, size_t spare) {
    uint32_t count = take_u32(c);
    if (count > c->end - c->at) {
        c->malformed = true;
        count = 0;
    }
    const char **texts = calloc(count + spare + 1, sizeof *texts);
    for (uint32_t i = 0; texts && i < count; i++) texts[i] = take_text(c);
    return texts;
}

bool request_ok(struct connection *c) {
    if (c->malformed) fail(c, FAIL_MALFORMED, 0, "");
    return !c->malformed;
}

void put_bytes(struct connection *c, const void *data, size_t length) {
    if (length > sizeof c->out - c->out_end) {
        c->lost = true; // A bug in the agent, which must not take the guest down with it.
        return;
    }
    memcpy(c->out + c->out_end, data, length);
    c->out_end += length;
}

void put_u8(struct connection *c, uint8_t value) { put_bytes(c, &value, sizeof value); }

void put_u32(struct connection *c, uint32_t value) { put_bytes(c, &(uint32_t){htobe32(value)}, sizeof value); }

void put_u64(struct connection *c, uint64_t value) { put_bytes(c, &(uint64_t){htobe64(value)}, sizeof value); }

void put_time(struct connection *c, struct timespec value) {
    put_u64(c, value.tv_sec);
    put_u32(c, value.tv_nsec);
}

void put_text(struct connection *c, const char *text) { put_bytes(c, text, strlen(text) + 1); }

void reply_begin(struct connection *c, enum reply kind) {
    c->reply_start = c->out_end;
    put_u32(c, 0);
    put_u8(c, kind);
}

// The reply is what the buffer holds of it, and so many bytes more.
static void set_length(struct connection *c, size_t rest) {
    memcpy(c->out + c->reply_start, &(uint32_t){htobe32(c->out_end - c->reply_start - LENGTH + rest)}, LENGTH);
}

void reply_end(struct connection *c) {
    set_length(c, 0);
    if (c->out_end >= CHUNK) flush(c);
}

ssize_t reply_with_read(struct connection *c, int fd, size_t most) {
    reply_begin(c, REPLY_DATA);
    ssize_t got = read(fd, c->out + c->out_end, MIN(most, CHUNK));
    c->out_end = got > 0 ? c->out_end + got : c->reply_start;
    if (got > 0) reply_end(c);
    return got;
}

// Sends what is pending and the head of a reply, and leaves it to the caller to send the rest of that.
static void send_head(struct connection *c, size_t rest) {
    set_length(c, rest);
    for (size_t done = 0; done < c->out_end && !c->lost;) {
        ssize_t sent = send(c->fd, c->out + done, c->out_end - done, MSG_MORE);
        if (sent < 0 && errno != EINTR) c->lost = true;
        if (sent > 0) done += sent;
    }
    c->out_end = 0;
}

ssize_t reply_with_splice(struct connection *c, int fd, size_t most, const int pipe[2]) {
    ssize_t got = splice(fd, NULL, pipe[1], NULL, MIN(most, LONGEST_DATA), SPLICE_F_NONBLOCK);
    if (got <= 0) return got;
    reply_begin(c, REPLY_DATA);
    send_head(c, got);
    for (ssize_t left = got; left > 0 && !c->lost;) {
        ssize_t sent = splice(pipe[0], NULL, c->fd, NULL, left, 0);
        if (sent == 0 || (sent < 0 && errno != EINTR)) c->lost = true;
        if (sent > 0) left -= sent;
    }
    return got;
}

void reply_empty(struct connection *c, enum reply kind) {
    reply_begin(c, kind);
    reply_end(c);
}

void fail(struct connection *c, enum reason reason, int error, const char *subject) {
    reply_begin(c, REPLY_FAILED);
    put_u8(c, reason);
    put_u32(c, error);
    put_bytes(c, subject, strnlen(subject, MAX_SUBJECT));
    put_u8(c, '\0');
    reply_end(c);
}

void fail_number(struct connection *c, enum reason reason, uint64_t subject) {
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, subject);
    fail(c, reason, 0, text);
}

bool await(struct connection *c, int fd, short events) {
    flush(c);
    struct pollfd watched[] = {{c->fd, POLLRDHUP, 0}, {c->wake, POLLIN, 0}, {fd, events, 0}};
    if (!c->lost && poll(watched, COUNT(watched), -1) < 0 && errno != EINTR) c->lost = true;
    if (watched[0].revents) c->lost = true;
    if (watched[1].revents) eventfd_read(c->wake, &(eventfd_t){0});
    return !c->lost;
}
