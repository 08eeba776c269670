// The disks and mounts of one build step. Only a build's VM gets these calls, and it gets them one at a time.
#pragma once

#include "connection.h"

void op_attach_disk(struct connection *c);
void op_mount(struct connection *c);
void op_unmount_all(struct connection *c);
