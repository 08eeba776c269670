// Volumes, which the host serves over NFS on the control NIC.
#pragma once

#include "connection.h"

void op_set_volumes(struct connection *c);

// Waits for mounts that were promised by an early reply. Returns 0, or the errno with which one of them failed.
int volumes_await(void);

// Whether a volume has been mounted since the boot. Its files may still be open, even if it has been unmounted.
bool volumes_were_mounted(void);

// Asks the filesystem that the path is on, and keeps errno.
bool is_on_nfs(const char *path);

// Like sync, but it gives up on volumes that don't answer.
void sync_everything(void);
