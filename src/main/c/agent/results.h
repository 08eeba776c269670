// The results of background commands, which stay when their commands have left the supervisor's table. A thread of
// their own keeps them within bounds: it moves output from memory to a nameless file on the root filesystem, and drops
// the oldest results. Only that thread waits for the disk, which may be frozen.
//
// A command that was streamed to its end leaves a result too, because E2B's background commands are started just like
// its waited ones. Most such results are never read, so they get little of the disk and never push out the others.
#pragma once

#include "process.h"

enum { MAX_RESULTS = 10000 };

void results_start(void);

// Needs no lock, and may be called in a child that shares the agent's memory.
bool results_own_pid(pid_t pid);

// Reads a run of a result's saved output into a buffer of CHUNK bytes. The caller holds the result, and not the lock.
struct run results_read(const struct process *p, uint64_t offset, uint8_t *buffer);

// The rest needs process_lock held.

// Makes the command a background one. No other command gets its pid until its result is dropped.
void results_reserve(struct process *p);
// Takes in a background command that has finished, or tells that something about one has changed.
void results_keep(struct process *p);

struct process *result_with_pid(pid_t pid);
// The one that started next after this serial number.
struct process *result_after(uint64_t serial);

// Whether the last command with this pid was a background one, whose result has been dropped.
bool result_was_dropped(pid_t pid);
void results_note_start(pid_t pid);
