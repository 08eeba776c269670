package dev.firepit.volume.nfs;

import java.util.UUID;

/** Identifies a request, and is the same when the guest sends it again. */
record RequestId(UUID session, int slot, int sequence, int xid) {}
