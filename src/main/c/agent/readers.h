// Readers that lose their connection. The agent can't tell a client that left from one that a restart of the server or
// a suspend cut off, so a command waits for a reader that asked for it, unless the host says that the client left.
#pragma once

#include "process.h"

// Takes the acknowledgements that have arrived on the reader's connection. It needs no lock, and doesn't wait.
void reader_take_acknowledgements(struct hold *reader);

// The rest needs process_lock held.

// Adds a reader, which takes the place of one of its kind that was cut off.
void reader_join(struct process *p, struct hold *reader);
// Releases a reader whose stream has ended, in whichever way. The process may be freed.
void reader_leave(struct process *p, struct hold *reader);
// The reader with this id won't come back. The process may be freed.
void reader_detach(struct process *p, uint64_t id);
// The reader with this id is cut off, and its client may lack the output from this offset on.
void reader_rewind(struct process *p, uint64_t id, uint64_t offset);

// Whether readers that acknowledge were cut off and haven't all come back, and if so the lowest of their offsets.
bool readers_cut_at(const struct process *p, uint64_t *offset);

// Stops waiting for the readers that were cut off.
void readers_give_up(struct process *p);
// For a copy of a sandbox, to which no client of the original will come.
void readers_forget(struct process *p);
void readers_drop_cuts(struct process *p);
