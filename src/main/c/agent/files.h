// Operations on files. Each begins with a user and a path, and runs with that user's rights.
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "account.h"
#include "connection.h"

// What is about to replace a file has this prefix for an instant. Watches hide it.
#define STAGED_PREFIX ".firepit-staged-"

// Folders are entered by recursion, each with a descriptor and a buffer.
enum { MAX_DEPTH = 256 };

// All of a file's extended attributes, which ext4 keeps in one block.
enum { MAX_ATTRIBUTES = 4096 };

struct file_call {
    struct connection *c;
    struct account account;
    char path[PATH_MAX]; // Absolute. A walk extends it as it goes.
};

void as_user(struct connection *c, void (*operation)(struct file_call *));

// Fails the operation with errno and the call's path. Returns false, for use in a return statement.
bool fail_file(struct file_call *call);

// Adds "/name" to the path, or returns false with errno set.
bool extend_path(char path[PATH_MAX], const char *name);

enum file_type type_of(mode_t mode);

// Describes the call's path, which is also the name in the folder; below is its name under the folder being walked.
void reply_entry(struct file_call *call, enum reply kind, int folder, const char *name, const struct stat *status,
                 const char *below);

void op_stat(struct file_call *call);
void op_mkdir(struct file_call *call);
void op_move(struct file_call *call);
void op_link(struct file_call *call);
void op_set_attributes(struct file_call *call);

// walk.c
void op_read(struct file_call *call);
void op_walk(struct file_call *call);
void op_remove(struct file_call *call);

// upload.c
void op_write(struct file_call *call);
void op_write_more(struct connection *c);
void abandon_upload(struct connection *c);

// Whether one of the latest uploads wrote the file, and nothing has written to it or linked to it since.
bool is_recent_upload(const char *path);

// copy.c
void op_copy(struct file_call *call);

// watch.c
void op_watch(struct file_call *call);
