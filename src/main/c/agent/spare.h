// The spare drive, on which the host puts disk images. Each image becomes a partition.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "connection.h"

enum { PARTITION_PATH = 32 };

struct stretch {
    uint64_t offset, length;
};

// Gives the path of the new partition's device. Both return false with errno set.
bool spare_add_partition(int number, struct stretch image, char device[PARTITION_PATH]);
// Waits until nothing uses the partition, which is also when its filesystem has been written out in full.
bool spare_remove_partition(int number);

// Mounts an image read-only for good, and opens its root. -1 has failed the operation, naming the disk by its role.
int spare_mount(struct connection *c, int number, struct stretch image, const char *role);
