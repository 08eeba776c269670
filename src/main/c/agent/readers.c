#include "readers.h"

#include <endian.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

struct __attribute__((packed)) acknowledgement {
    uint32_t length;
    uint8_t operation;
    uint64_t call, offset;
};

void reader_take_acknowledgements(struct hold *reader) {
    struct acknowledgement frame;
    int fd = reader->connection->fd;
    // What arrived before a connection was reset can still be read.
    while (reader->id != 0 && recv(fd, &frame, sizeof frame, MSG_PEEK | MSG_DONTWAIT) == sizeof frame &&
           frame.operation == OP_ACKNOWLEDGE && recv(fd, &frame, sizeof frame, MSG_DONTWAIT) == sizeof frame)
        reader->acknowledged = MIN(be64toh(frame.offset), reader->offset);
}

// A placeholder has no connection. Another reader may have lost its own without its thread having noticed yet.
static bool is_cut_off(const struct hold *hold) {
    return hold->id != 0 && (!hold->connection || hold->connection->lost);
}

static void stop_waiting_for(struct process *p, struct hold *hold) {
    hold->id = 0;
    if (hold->connection) return;
    struct hold **link = &p->holds;
    while (*link != hold) link = &(*link)->next;
    *link = hold->next;
    free(hold);
}

static void note_cut(struct process *p, struct hold *reader) {
    if (!reader->acknowledges || reader->cut_noted) return;
    struct cut *cut = malloc(sizeof *cut);
    if (!cut) return;
    *cut = (struct cut){.next = p->cuts, .reader = reader->id, .offset = reader->acknowledged};
    p->cuts = cut;
    reader->cut_noted = true;
}

static void drop_cut(struct cut **link) {
    struct cut *cut = *link;
    *link = cut->next;
    free(cut);
}

static void drop_latest_cut(struct process *p) {
    struct cut **latest = NULL;
    for (struct cut **link = &p->cuts; *link; link = &(*link)->next) {
        (*link)->passed_over = true;
        if (!latest || (*link)->offset > (*latest)->offset) latest = link;
    }
    if (latest) drop_cut(latest);
}

// Nothing says which of several has come back, so the command goes on waiting for those that are furthest behind.
void reader_join(struct process *p, struct hold *reader) {
    struct hold *replaced = NULL;
    for (struct hold *hold = p->holds; hold; hold = hold->next) {
        if (!is_cut_off(hold) || hold->acknowledges != reader->acknowledges) continue;
        if (hold->connection) note_cut(p, hold);
        if (!replaced || hold->offset > replaced->offset) replaced = hold;
    }
    if (replaced) stop_waiting_for(p, replaced);
    if (reader->acknowledges) drop_latest_cut(p);
    reader->acknowledged = reader->offset;
    process_hold(p, reader);
    process_resume(p);
}

void reader_leave(struct process *p, struct hold *reader) {
    if (is_cut_off(reader)) {
        note_cut(p, reader);
        struct hold *placeholder = p->finished ? NULL : malloc(sizeof *placeholder);
        if (placeholder && process_limit_wait(p, reader->wait_millis)) {
            *placeholder = (struct hold){
                .reads = true, .offset = reader->offset, .id = reader->id, .acknowledges = reader->acknowledges};
            process_hold(p, placeholder);
        } else {
            free(placeholder);
        }
    }
    process_release(p, reader);
}

void reader_detach(struct process *p, uint64_t id) {
    struct hold *hold = p->holds;
    while (hold && hold->id != id) hold = hold->next;
    if (hold) stop_waiting_for(p, hold);
    struct cut **link = &p->cuts;
    while (*link && (*link)->reader != id) link = &(*link)->next;
    if (*link) drop_cut(link);
    p->streamed = false; // The host may not have passed on all that it was sent.
    process_resume(p);
    process_settle(p);
}

void reader_rewind(struct process *p, uint64_t id, uint64_t offset) {
    for (struct hold *hold = p->holds; hold; hold = hold->next)
        if (hold->id == id && hold->connection) note_cut(p, hold);
    for (struct cut *cut = p->cuts; cut; cut = cut->next)
        if (cut->reader == id) cut->offset = MIN(cut->offset, offset);
}

bool readers_cut_at(const struct process *p, uint64_t *offset) {
    bool any = p->cuts;
    *offset = p->ring.end;
    for (struct cut *cut = p->cuts; cut; cut = cut->next) *offset = MIN(*offset, cut->offset);
    for (struct hold *hold = p->holds; hold; hold = hold->next) {
        if (!is_cut_off(hold) || !hold->connection || !hold->acknowledges || hold->cut_noted) continue;
        any = true;
        *offset = MIN(*offset, hold->acknowledged);
    }
    return any;
}

void readers_give_up(struct process *p) {
    for (struct hold *hold = p->holds, *next; hold; hold = next) {
        next = hold->next;
        if (!hold->connection) stop_waiting_for(p, hold);
    }
    // A client that stays away must not send those that did come back to its old offset for ever.
    for (struct cut **link = &p->cuts; *link;) {
        if ((*link)->passed_over)
            drop_cut(link);
        else
            link = &(*link)->next;
    }
    process_resume(p);
}

void readers_drop_cuts(struct process *p) {
    while (p->cuts) drop_cut(&p->cuts);
}

void readers_forget(struct process *p) {
    readers_drop_cuts(p);
    if (!p->holds) return;
    for (struct hold *hold = p->holds; hold; hold = hold->next) hold->id = 0;
    process_limit_wait(p, 1); // The supervisor then gives up, and cleans up.
}
