#include "account.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "system.h"

enum { NAME = 0, ID = 2, PRIMARY_GROUP = 3, MEMBERS = 3, HOME = 5, SHELL = 6 };

struct span {
    const char *start;
    size_t length;
};

static const char *next_line(const char *line) {
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}

static struct span field(const char *line, int index) {
    for (;; index--) {
        size_t length = strcspn(line, ":\r\n");
        if (index == 0) return (struct span){line, length};
        if (line[length] != ':') return (struct span){line, 0};
        line += length + 1;
    }
}

static bool equals(struct span span, const char *text) {
    return strlen(text) == span.length && memcmp(span.start, text, span.length) == 0;
}

// The all-ones id is refused too: to the kernel it means "leave unchanged", which would leave root.
static bool parse_id(struct span span, unsigned *id) {
    if (span.length == 0 || span.length > 10 || strspn(span.start, "0123456789") < span.length) return false;
    unsigned long value = strtoul(span.start, NULL, 10);
    *id = value;
    return value < (uid_t)-1;
}

static void copy(char *into, size_t size, struct span span, const char *otherwise) {
    if (span.length == 0) span = (struct span){otherwise, strlen(otherwise)};
    snprintf(into, size, "%.*s", (int)span.length, span.start);
}

static const char *line_with_id(const char *table, unsigned wanted) {
    unsigned id;
    for (const char *line = table; line; line = next_line(line))
        if (parse_id(field(line, ID), &id) && id == wanted) return line;
    return NULL;
}

static const char *line_with_name(const char *table, const char *name) {
    for (const char *line = table; line; line = next_line(line))
        if (equals(field(line, NAME), name)) return line;
    return NULL;
}

void id_name(const char *table, unsigned id, char name[MAX_ID_NAME]) {
    const char *line = line_with_id(table, id);
    if (line)
        copy(name, MAX_ID_NAME, field(line, NAME), "?");
    else
        snprintf(name, MAX_ID_NAME, "%u", id);
}

static bool lists(struct span members, const char *name) {
    for (size_t at = 0; at < members.length;) {
        struct span member = {members.start + at, strcspn(members.start + at, ",:\r\n")};
        if (equals(member, name)) return true;
        at += member.length + 1;
    }
    return false;
}

static void find_groups(struct account *account) {
    account->groups[account->group_count++] = account->gid;
    for (const char *line = account->group; line && account->group_count < MAX_GROUPS; line = next_line(line)) {
        unsigned gid;
        if (lists(field(line, MEMBERS), account->name) && parse_id(field(line, ID), &gid) && gid != account->gid)
            account->groups[account->group_count++] = gid;
    }
}

// A group that is named takes the place of all of the user's own, as in Docker.
static bool choose_group(struct account *account, const char *group) {
    const char *line = line_with_name(account->group, group);
    struct span id = line ? field(line, ID) : (struct span){group, strlen(group)};
    if (!line && strcmp(group, "root") == 0) id = (struct span){"0", 1};
    if (!parse_id(id, &account->gid)) return false;
    account->groups[account->group_count++] = account->gid;
    return true;
}

static bool identify(struct account *account, const char *user_and_group) {
    char user[MAX_ID_NAME];
    const char *colon = strchrnul(user_and_group, ':');
    if (colon - user_and_group >= MAX_ID_NAME) return false;
    copy(user, sizeof user, (struct span){user_and_group, colon - user_and_group}, "");
    if (!user[0]) return false;
    unsigned uid = 0;
    const char *line = line_with_name(account->passwd, user);
    if (!line) {
        if (strcmp(user, "root") != 0 && !parse_id((struct span){user, strlen(user)}, &uid)) return false;
        line = line_with_id(account->passwd, uid);
    }
    if (!line) {
        line = "";
        account->uid = uid; // In root's group, as in Docker.
    } else if (!parse_id(field(line, ID), &account->uid) || !parse_id(field(line, PRIMARY_GROUP), &account->gid)) {
        return false;
    }
    copy(account->name, sizeof account->name, field(line, NAME), user);
    copy(account->home, sizeof account->home, field(line, HOME), "/");
    copy(account->shell, sizeof account->shell, field(line, SHELL), "/bin/sh");
    if (*colon) return choose_group(account, colon + 1);
    find_groups(account);
    return true;
}

bool account_find(struct connection *c, const char *user, struct account *account) {
    *account = (struct account){0};
    // A missing file is an empty one, but a shortage must not pass for a user without groups.
    bool loaded = ((account->passwd = read_text(AT_FDCWD, "/etc/passwd")) || errno == ENOENT) &&
                  ((account->group = read_text(AT_FDCWD, "/etc/group")) || errno == ENOENT);
    if (loaded && identify(account, user)) return true;
    if (loaded)
        fail(c, FAIL_UNKNOWN_USER, 0, user);
    else
        fail(c, FAIL_SYSTEM, errno, "read /etc/passwd and /etc/group");
    account_free(account);
    return false;
}

void account_free(struct account *account) {
    free(account->passwd);
    free(account->group);
    account->passwd = account->group = NULL;
}

int take_groups(const struct account *account) { return syscall(SYS_setgroups, account->group_count, account->groups); }

static bool override_permissions(void) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) < 0) return false;
    sets[0].effective |= CAP_TO_MASK(CAP_DAC_OVERRIDE) | CAP_TO_MASK(CAP_DAC_READ_SEARCH) | CAP_TO_MASK(CAP_FOWNER);
    return syscall(SYS_capset, &header, sets) == 0;
}

// The effective uid, not only the filesystem's: that also drops the capabilities that open /proc and the reserved
// blocks. The real and saved ones stay root's, so the user can't signal or trace the thread.
bool act_as(const struct account *account) {
    return take_groups(account) == 0 && syscall(SYS_setresgid, -1, account->gid, -1) == 0 &&
           syscall(SYS_setresuid, -1, account->uid, -1) == 0 && (!account->unhindered || override_permissions());
}

// The groups may stay, since they add nothing to root's rights and whatever acts next sets its own.
void act_as_agent(void) { syscall(SYS_setresuid, -1, 0, -1); }
