// The files that a reset changes are bound from tmpfs and stay open, so that it looks up no path and touches no disk.
#include "identity.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/random.h>

#include "network.h"
#include "system.h"

#define OWN_ADDRESS "127.0.1.1 "

// The first line of /etc/hosts has a fixed width, so that it can be replaced without moving the user's lines.
enum { HOSTS_LINE = sizeof OWN_ADDRESS - 1 + MAX_HOSTNAME + 1 };

static int random_device, hosts_file, hostname_file, machine_id_file;
static char hosts_line[HOSTS_LINE + 1];

static int bind_from_tmpfs(const char *name) {
    char source[64], target[64];
    snprintf(source, sizeof source, "/run/firepit/%s", name);
    snprintf(target, sizeof target, "/etc/%s", name);
    struct stat status;
    if (lstat(target, &status) < 0 || !S_ISREG(status.st_mode)) {
        remove(target);
        must(mknod(target, S_IFREG | 0644, 0), "make %s", target);
    }
    int fd = must(open(source, O_RDWR | O_CREAT | O_CLOEXEC, 0644), "make %s", source);
    must(mount(source, target, NULL, MS_BIND, NULL), "mount %s", target);
    return fd;
}

static void format_hosts_line(const char *hostname) {
    snprintf(hosts_line, sizeof hosts_line, OWN_ADDRESS "%-*.*s\n", MAX_HOSTNAME, MAX_HOSTNAME, hostname);
}

static void prepare_hosts(void) {
    char *own = read_text(AT_FDCWD, "/etc/hosts");
    const char *local = own && strstr(own, "localhost") ? "" : "127.0.0.1 localhost\n::1 localhost ip6-localhost\n";
    hosts_file = bind_from_tmpfs("hosts");
    format_hosts_line("");
    must(dprintf(hosts_file, "%s%s%s", hosts_line, local, own ? own : ""), "write /etc/hosts");
    free(own);
}

static void prepare_resolver(void) {
    static const char wanted[] = "nameserver " GATEWAY "\n";
    char *current = read_text(AT_FDCWD, "/etc/resolv.conf");
    if (!current || strcmp(current, wanted) != 0) {
        remove("/etc/resolv.conf"); // Often a link to a resolver that doesn't run here.
        must(mknod("/etc/resolv.conf", S_IFREG | 0644, 0), "make /etc/resolv.conf");
        // A guest whose disk is full must still boot, so that someone can clean it up.
        write_text(AT_FDCWD, "/etc/resolv.conf", wanted);
    }
    free(current);
}

void identity_prepare(void) {
    random_device = must(open("/dev/urandom", O_WRONLY | O_CLOEXEC), "open /dev/urandom");
    prepare_hosts();
    prepare_resolver();
    hostname_file = bind_from_tmpfs("hostname");
    machine_id_file = bind_from_tmpfs("machine-id");
    uint8_t machine_id[MACHINE_ID_BYTES];
    must(getrandom(machine_id, sizeof machine_id, GRND_INSECURE), "draw a machine-id");
    must(identity_set("firepit", machine_id) ? 0 : -1, "set the hostname");
}

bool identity_reseed(const uint8_t seed[SEED_BYTES]) {
    struct {
        int bits, bytes;
        uint8_t seed[SEED_BYTES];
    } entropy = {.bits = 8 * SEED_BYTES, .bytes = SEED_BYTES};
    memcpy(entropy.seed, seed, SEED_BYTES);
    // Added entropy alone would reach the generator only at its next timed reseed.
    return ioctl(random_device, RNDADDENTROPY, &entropy) == 0 && ioctl(random_device, RNDRESEEDCRNG) == 0;
}

static bool rename_in_hosts(const char *hostname) {
    char current[HOSTS_LINE];
    // If the line is gone, someone has rewritten the file, and it's theirs.
    if (pread(hosts_file, current, HOSTS_LINE, 0) != HOSTS_LINE || memcmp(current, hosts_line, HOSTS_LINE) != 0)
        return true;
    format_hosts_line(hostname);
    return pwrite(hosts_file, hosts_line, HOSTS_LINE, 0) == HOSTS_LINE;
}

bool identity_set(const char *hostname, const uint8_t machine_id[MACHINE_ID_BYTES]) {
    char name[MAX_HOSTNAME + 2], id[2 * MACHINE_ID_BYTES + 1];
    int length = snprintf(name, sizeof name, "%.*s\n", MAX_HOSTNAME, hostname);
    for (int i = 0; i < MACHINE_ID_BYTES; i++) {
        id[2 * i] = "0123456789abcdef"[machine_id[i] >> 4];
        id[2 * i + 1] = "0123456789abcdef"[machine_id[i] & 15];
    }
    id[sizeof id - 1] = '\n';
    return sethostname(name, length - 1) == 0 && rename_in_hosts(hostname) &&
           pwrite(hostname_file, name, length, 0) == length &&
           (lseek(hostname_file, 0, SEEK_END) == length || ftruncate(hostname_file, length) == 0) &&
           pwrite(machine_id_file, id, sizeof id, 0) == sizeof id;
}
