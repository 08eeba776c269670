// Users and groups, straight from /etc/passwd and /etc/group: a static program has no NSS, and an image may have
// neither file.
#pragma once

#include <sys/types.h>

#include "connection.h"

enum { MAX_GROUPS = 256, MAX_ID_NAME = 256 };

struct account {
    uid_t uid;
    gid_t gid, groups[MAX_GROUPS];
    size_t group_count;
    bool unhindered; // Acting as it gives what is made its ownership, but no file's permissions stand in the way.
    char name[MAX_ID_NAME], home[1024], shell[256];
    char *passwd, *group; // The files' text, or NULL.
};

// Finds a name or a uid, with an optional :GROUP, or fails the operation. After success the account must be freed.
bool account_find(struct connection *c, const char *user, struct account *account);
void account_free(struct account *account);

// The name of an id in the text of either file, or else its number.
void id_name(const char *table, unsigned id, char name[MAX_ID_NAME]);

// These change the calling thread alone, where libc's wrappers would change them all.
int take_groups(const struct account *account);
bool act_as(const struct account *account);
void act_as_agent(void);
