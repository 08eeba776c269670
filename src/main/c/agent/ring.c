#include "ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "system.h"

enum { FIRST_CAPACITY = 256, MAX_SAVED_RUN = 64 * 1024 };

// It wraps only at its full size, so growing moves no byte to another position.
static bool reserve(struct ring *ring, uint64_t end) {
    if (ring->capacity >= MIN(end, RING_SIZE)) return true;
    size_t capacity = FIRST_CAPACITY;
    while (capacity < MIN(end, RING_SIZE)) capacity *= 2;
    uint8_t *bytes = realloc(ring->bytes, capacity);
    if (!bytes) return false;
    ring->bytes = bytes;
    uint8_t *marks = realloc(ring->marks, capacity / 8);
    if (!marks) return false;
    ring->marks = marks;
    ring->capacity = capacity;
    return true;
}

static bool mark_at(const uint8_t *marks, size_t at) { return marks[at / 8] >> at % 8 & 1; }

static void set_marks(struct ring *ring, size_t at, size_t end, bool marked) {
    while (at < end) {
        size_t whole = at % 8 == 0 ? (end - at) / 8 : 0;
        if (whole > 0) {
            memset(ring->marks + at / 8, marked ? 0xff : 0, whole);
            at += 8 * whole;
        } else {
            ring->marks[at / 8] = (ring->marks[at / 8] & ~(1 << at % 8)) | marked << at % 8;
            at++;
        }
    }
}

// Takes in bytes that lie at the end already.
static void advance(struct ring *ring, size_t length, bool marked) {
    size_t at = ring->end % RING_SIZE;
    set_marks(ring, at, at + length, marked);
    ring->end += length;
    if (ring->end - ring->start > RING_SIZE) ring->start = ring->end - RING_SIZE;
}

void ring_append(struct ring *ring, const uint8_t *data, size_t length, bool marked) {
    if (!reserve(ring, ring->end + length)) {
        ring->end += length;
        return ring_drop(ring);
    }
    while (length > 0) {
        size_t at = ring->end % RING_SIZE, part = MIN(length, RING_SIZE - at);
        memcpy(ring->bytes + at, data, part);
        advance(ring, part, marked);
        data += part;
        length -= part;
    }
}

ssize_t ring_read(struct ring *ring, int fd, size_t most, bool marked) {
    size_t at = ring->end % RING_SIZE;
    ssize_t got = read(fd, ring->bytes + at, MIN(most, RING_SIZE - at));
    if (got > 0) advance(ring, got, marked);
    return got;
}

// The run that begins at first and ends by end, without its bytes.
static struct run measure_run(const uint8_t *marks, size_t first, size_t end) {
    size_t at = first;
    bool marked = mark_at(marks, first);
    while (at < end && mark_at(marks, at) == marked) {
        at++;
        for (uint64_t word; at % 64 == 0 && at + 64 <= end; at += 64) {
            memcpy(&word, marks + at / 8, sizeof word);
            if (word != (marked ? UINT64_MAX : 0)) break;
        }
    }
    return (struct run){NULL, at - first, marked};
}

static size_t run_limit(const struct ring *ring, uint64_t offset, size_t limit) {
    return MIN(offset % RING_SIZE + MIN(limit, ring->end - offset), RING_SIZE);
}

struct run ring_run(const struct ring *ring, uint64_t offset, size_t limit) {
    struct run run = measure_run(ring->marks, offset % RING_SIZE, run_limit(ring, offset, limit));
    run.bytes = ring->bytes + offset % RING_SIZE;
    return run;
}

// A saved ring is its bytes and then its marks, each at the position that it has in memory.
static size_t used(const struct ring *ring) { return MIN(ring->end, RING_SIZE); }

size_t ring_saved_size(const struct ring *ring) { return used(ring) + howmany(used(ring), 8); }

bool ring_save(const struct ring *ring, int fd, off_t position) {
    return lseek(fd, position, SEEK_SET) == position && write_all(fd, ring->bytes, used(ring)) &&
           write_all(fd, ring->marks, howmany(used(ring), 8));
}

struct run ring_saved_run(const struct ring *ring, int fd, off_t position, uint64_t offset, uint8_t *buffer,
                          size_t limit) {
    uint8_t marks[MAX_SAVED_RUN / 8 + 1];
    size_t first = offset % RING_SIZE, skipped = first / 8;
    size_t end = run_limit(ring, offset, MIN(limit, MAX_SAVED_RUN));
    ssize_t length = howmany(end, 8) - skipped;
    if (pread(fd, marks, length, position + used(ring) + skipped) != length) return (struct run){0};
    struct run run = measure_run(marks, first % 8, end - 8 * skipped);
    if (pread(fd, buffer, run.length, position + first) != (ssize_t)run.length) return (struct run){0};
    run.bytes = buffer;
    return run;
}

void ring_free(struct ring *ring) {
    free(ring->bytes);
    free(ring->marks);
    ring->bytes = ring->marks = NULL;
    ring->capacity = 0;
}

void ring_drop(struct ring *ring) {
    ring_free(ring);
    ring->start = ring->end;
}
