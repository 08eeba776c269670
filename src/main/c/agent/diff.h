// Comparing two disks that other guests wrote. It leaves them mounted, so it is for a VM that is then thrown away.
#pragma once

#include "connection.h"
#include "spare.h"

enum side { BEFORE, AFTER, SIDES };

void op_diff(struct connection *c);

// spare.c: mounts these stretches of the drive, and opens their devices and roots. False has failed the operation.
bool mount_spare(struct connection *c, const struct stretch images[SIDES], int devices[SIDES], int roots[SIDES]);

// untouched.c: takes mounted devices, whose journals have been replayed. To be freed; NULL vouches for nothing.
struct inodes *inodes_open(const int devices[SIDES]);
// Whether this inode, and every one under it, is the same on both sides byte for byte.
bool is_untouched(struct inodes *inodes, uint64_t number);
