// Reading disks that other guests wrote, mostly two to compare. They stay mounted, so this is for a VM that is
// then thrown away, and that gets one call at a time.
#pragma once

#include "connection.h"

void op_mount_pair(struct connection *c);
void op_list_pair(struct connection *c);
void op_compare_pair(struct connection *c);
void op_read_side(struct connection *c);

// Makes one disk the root of the whole agent, for the operations on files.
void op_enter_disk(struct connection *c);
