// A command's latest output: one run of bytes, each marked as stdout's or stderr's. It grows as it is used.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { RING_SIZE = 2 * 1024 * 1024 };

struct ring {
    uint8_t *bytes;
    uint8_t *marks; // A bit for each byte, so that no pattern of writes can cost more memory than another.
    size_t capacity;
    uint64_t start, end; // The offsets that it holds.
};

struct run {
    const uint8_t *bytes;
    size_t length;
    bool marked;
};

// Without memory, what the ring held and the new bytes are dropped, which readers see as a gap.
void ring_append(struct ring *ring, const uint8_t *data, size_t length, bool marked);

// Appends what one read gives, with no copy, and returns as read does. The ring must have its full size.
ssize_t ring_read(struct ring *ring, int fd, size_t most, bool marked);

// Up to limit bytes from the offset on that have the same mark. The ring must hold the offset.
struct run ring_run(const struct ring *ring, uint64_t offset, size_t limit);

// Writes the ring at a position in a file, where it takes ring_saved_size bytes.
bool ring_save(const struct ring *ring, int fd, off_t position);
size_t ring_saved_size(const struct ring *ring);

// Like ring_run, from such a file into a buffer of limit bytes, at most 64 KiB. The run is empty if reading fails.
struct run ring_saved_run(const struct ring *ring, int fd, off_t position, uint64_t offset, uint8_t *buffer,
                          size_t limit);

// Frees the bytes of a ring that has been saved, and keeps its offsets.
void ring_free(struct ring *ring);

// Frees the bytes, and keeps counting from the same offset.
void ring_drop(struct ring *ring);
