#include "results.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "system.h"

enum {
    MAX_MEMORY = 4 * 1024 * 1024,
    MAX_DISK = 1024 * 1024 * 1024,
    MAX_STREAMED_DISK = 64 * 1024 * 1024,
    DISK_SHARE = 4,              // Results take at most this fraction of the filesystem,
    MIN_FREE = 64 * 1024 * 1024, // and never the last of its room.
    BLOCK = 4096,
    SHORT_ARGV = 256,
    PID_LIMIT = 4 * 1024 * 1024, // The highest that pid_max can be.
};

static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct process **results; // In the order of their serial numbers.
static size_t count, capacity, reserved;
static uint64_t last_order;

// A bit for each pid. Pages that no pid touches cost nothing.
static _Atomic uint8_t owned_pids[PID_LIMIT / 8], dropped_pids[PID_LIMIT / 8];

static int file = -1;
static off_t file_end;
static uint64_t disk_limit = MAX_DISK;

static bool has_pid(const _Atomic uint8_t *set, pid_t pid) {
    return pid > 0 && pid < PID_LIMIT && set[pid / 8] >> pid % 8 & 1;
}

static void flip_pid(_Atomic uint8_t *set, pid_t pid, bool wanted) {
    if (has_pid(set, pid) != wanted) set[pid / 8] ^= 1 << pid % 8;
}

bool results_own_pid(pid_t pid) { return has_pid(owned_pids, pid); }

bool result_was_dropped(pid_t pid) { return has_pid(dropped_pids, pid); }

void results_note_start(pid_t pid) { flip_pid(dropped_pids, pid, false); }

void results_reserve(struct process *p) {
    if (p->background || !p->listed) return;
    if (reserved == capacity) {
        size_t larger = MAX(64, 2 * capacity);
        struct process **grown = realloc(results, larger * sizeof *results);
        if (!grown) return; // Without memory it is kept as a waited command is.
        results = grown;
        capacity = larger;
    }
    reserved++;
    p->background = true;
    flip_pid(owned_pids, p->pid, true);
}

static size_t index_after(uint64_t serial) {
    size_t low = 0, high = count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (results[middle]->serial > serial)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void results_keep(struct process *p) {
    if (p->result_order == 0) {
        p->result_order = ++last_order;
        size_t at = index_after(p->serial);
        memmove(results + at + 1, results + at, (count++ - at) * sizeof *results);
        results[at] = p;
    }
    pthread_cond_signal(&changed);
}

struct process *result_with_pid(pid_t pid) {
    if (!results_own_pid(pid)) return NULL;
    for (size_t i = count; i-- > 0;)
        if (results[i]->pid == pid) return results[i];
    return NULL;
}

struct process *result_after(uint64_t serial) {
    size_t at = index_after(serial);
    return at < count ? results[at] : NULL;
}

struct run results_read(const struct process *p, uint64_t offset, uint8_t *buffer) {
    return ring_saved_run(&p->ring, file, p->saved_at, offset, buffer, CHUNK);
}

// From here on, code runs in the results' thread.

// Keeps the user and the start of argv. The note serves only while a command runs.
static void shorten_words(struct process *p) {
    size_t user = strlen(p->words) + 1, note = strlen(p->words + user);
    char *argv = p->words + user + 1;
    size_t whole = p->words_length - user - note - 1, length = MIN(whole, SHORT_ARGV);
    memmove(argv, argv + note, length);
    argv[-1] = argv[length - 1] = '\0';
    p->argv_cut |= length < whole;
    p->argc = 0;
    for (size_t i = 0; i < length; i++) p->argc += argv[i] == '\0';
    p->words_length = user + 1 + length;
    p->words = realloc(p->words, p->words_length) ?: p->words;
}

static bool has_room(size_t bytes) {
    struct statfs disk;
    if (file < 0) file = open("/", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file < 0 || fstatfs(file, &disk) < 0) return false;
    disk_limit = MIN(MAX_DISK, disk.f_blocks * disk.f_bsize / DISK_SHARE);
    return disk.f_bavail * disk.f_bsize >= MIN_FREE + bytes;
}

static void punch(off_t at, size_t bytes) {
    if (file >= 0) fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, at, bytes);
}

// Output that the disk can't take is dropped, which readers see as a gap. A finished command's ring no longer changes,
// so it can be written without the lock.
static void move_to_disk(struct process *p) {
    p->compact = true;
    shorten_words(p);
    if (p->ring.start == p->ring.end) return;
    size_t bytes = roundup(ring_saved_size(&p->ring), BLOCK);
    pthread_mutex_unlock(&process_lock);
    bool saved = has_room(bytes) && ring_save(&p->ring, file, file_end);
    if (!saved) punch(file_end, bytes);
    pthread_mutex_lock(&process_lock);
    if (!saved) return ring_drop(&p->ring);
    ring_free(&p->ring);
    p->saved_at = file_end;
    p->saved_bytes = bytes;
    file_end += bytes;
}

static void drop_saved_output(struct process *p) {
    size_t bytes = p->saved_bytes;
    p->saved_bytes = 0;
    ring_drop(&p->ring);
    pthread_mutex_unlock(&process_lock);
    punch(p->saved_at, bytes);
    pthread_mutex_lock(&process_lock);
}

static void drop_result(struct process *p) {
    size_t at = index_after(p->serial) - 1;
    memmove(results + at, results + at + 1, (--count - at) * sizeof *results);
    reserved--;
    flip_pid(dropped_pids, p->pid, true);
    flip_pid(owned_pids, p->pid, false);
    if (p->saved_bytes > 0) drop_saved_output(p);
    process_free(p);
}

// Streamed results go before the others, and within each kind the one that ended first.
static void note_if_first(struct process **first, struct process *p) {
    if (!*first || (p->streamed == (*first)->streamed ? p->result_order < (*first)->result_order : p->streamed))
        *first = p;
}

// Takes one step toward the bounds. False if none is needed, or readers hold all that could go.
static bool tidy(void) {
    struct process *first = NULL, *first_in_memory = NULL, *first_on_disk = NULL;
    uint64_t memory = 0, disk = 0, streamed_disk = 0;
    size_t streamed = 0;
    for (size_t i = 0; i < count; i++) {
        struct process *p = results[i];
        if (!p->compact) {
            memory += p->ring.capacity + p->words_length;
            note_if_first(&first_in_memory, p);
        }
        disk += p->saved_bytes;
        if (p->streamed) streamed_disk += p->saved_bytes;
        if (p->streamed) streamed++;
        if (p->saved_bytes > 0 && !p->holds) note_if_first(&first_on_disk, p);
        if (p->retired && !p->holds) note_if_first(&first, p);
    }
    // Streamed results that can't be dropped yet don't count against the others.
    if (first && (first->streamed ? count : count - streamed) > MAX_RESULTS)
        drop_result(first);
    else if (first_on_disk && (first_on_disk->streamed ? disk > disk_limit || streamed_disk > MAX_STREAMED_DISK
                                                       : disk - streamed_disk > disk_limit))
        drop_saved_output(first_on_disk);
    else if (memory > MAX_MEMORY)
        move_to_disk(first_in_memory);
    else
        return false;
    return true;
}

static void *keep_tidy(void *unused) {
    pthread_mutex_lock(&process_lock);
    for (;;)
        if (!tidy()) pthread_cond_wait(&changed, &process_lock);
    return unused;
}

void results_start(void) {
    pthread_t thread;
    errno = pthread_create(&thread, NULL, keep_tidy, NULL);
    must(errno ? -1 : 0, "start a thread");
}
