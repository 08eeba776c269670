// Grows the root filesystem to the size of its drive. The kernel does the work, so the image needs no resize2fs.
#pragma once

#include "connection.h"

// At boot, once the drive is mounted at /. It keeps the descriptor.
void disk_prepare(int root_drive, uint64_t bytes);

// Grows the ext4 filesystem that has just been mounted at the folder. Returns -1 with errno set if that fails.
int grow_filesystem(const char *folder, uint64_t bytes);

// The kernel hears of a drive's new capacity by an interrupt, which may come after the host's request.
bool await_capacity(int drive, uint64_t wanted);

void op_grow_disk(struct connection *c);
