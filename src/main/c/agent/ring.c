#include "ring.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 256 };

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

static bool mark_at(const struct ring *ring, size_t at) { return ring->marks[at / 8] >> at % 8 & 1; }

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

struct run ring_run(const struct ring *ring, uint64_t offset, size_t limit) {
    size_t first = offset % RING_SIZE, at = first;
    size_t end = MIN(first + MIN(limit, ring->end - offset), RING_SIZE);
    bool marked = mark_at(ring, first);
    while (at < end && mark_at(ring, at) == marked) {
        at++;
        for (uint64_t word; at % 64 == 0 && at + 64 <= end; at += 64) {
            memcpy(&word, ring->marks + at / 8, sizeof word);
            if (word != (marked ? UINT64_MAX : 0)) break;
        }
    }
    return (struct run){ring->bytes + first, at - first, marked};
}

void ring_drop(struct ring *ring) {
    free(ring->bytes);
    free(ring->marks);
    *ring = (struct ring){.start = ring->end, .end = ring->end};
}
