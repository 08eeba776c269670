/*
 * The process of a STAND-IN VM, for measuring the control plane. It runs no guest. It only answers the calls to the
 * agent that a create, an adoption and a host's start make, and refuses every other.
 *
 * Usage, as root: stand-in-vmm UID ADDRESS PORT NAMESPACE
 * It listens on the loopback ADDRESS in the network namespace at the path NAMESPACE, and then becomes the user UID.
 */
#include "../../main/c/agent/protocol.h"

#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CONNECTIONS = 8, STATS_BYTES = 6 * 8, PROCESS_BYTES = 41, EXIT_BYTES = 9 };

static int listen_in(const char *namespace, const char *address, int port) {
    int home = open("/proc/self/ns/net", O_RDONLY), there = open(namespace, O_RDONLY);
    if (setns(there, CLONE_NEWNET)) err(1, "%s", namespace);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in own = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = inet_addr(address)};
    if (bind(listener, (struct sockaddr *)&own, sizeof own) || listen(listener, MAX_CONNECTIONS)) err(1, "%s", address);
    if (setns(home, CLONE_NEWNET)) err(1, "its own namespace");
    close(home);
    close(there);
    return listener;
}

/* Answers one request, and returns whether the connection is still good. */
static bool answer(int connection) {
    unsigned char request[4096], reply[4 + 1 + STATS_BYTES] = {[4] = REPLY_DONE};
    uint32_t length;
    if (recv(connection, &length, sizeof length, MSG_WAITALL) != sizeof length) return false;
    length = ntohl(length);
    if (length == 0 || length > sizeof request || recv(connection, request, length, MSG_WAITALL) != length)
        return false;

    int fields = 0;
    switch (request[0]) {
    case OP_PING:
        fields = 4;
        reply[8] = PROTOCOL_VERSION;
        break;
    case OP_STATS: fields = STATS_BYTES; break;
    case OP_START: { /* A fleet's host runs one command as it starts. It gets pid 1, and exits with 0 at once. */
        unsigned char process[4 + 1 + PROCESS_BYTES] = {[3] = 1 + PROCESS_BYTES, [4] = REPLY_PROCESS, [8] = 1};
        if (send(connection, process, sizeof process, MSG_NOSIGNAL) <= 0) return false;
        fields = EXIT_BYTES;
        break;
    }
    case OP_RESET:
    case OP_SET_CLOCK:
    case OP_SYNC:
    case OP_READ: /* Every file is empty, so the guest lists no connections to reset. */ break;
    default: /* The reason, no errno and an empty subject. */
        fields = 1 + 4 + 1;
        reply[4] = REPLY_FAILED;
        reply[5] = FAIL_UNKNOWN_OPERATION;
    }
    reply[3] = 1 + fields;
    return send(connection, reply, 5 + fields, MSG_NOSIGNAL) > 0;
}

int main(int count, char **arguments) {
    if (count != 5) errx(2, "usage: stand-in-vmm UID ADDRESS PORT NAMESPACE");
    struct pollfd sockets[1 + MAX_CONNECTIONS] = {
        {.fd = listen_in(arguments[4], arguments[2], atoi(arguments[3])), .events = POLLIN}};
    if (setuid(atoi(arguments[1]))) err(1, "setuid");

    for (int open_sockets = 1; poll(sockets, open_sockets, -1) >= 0;) {
        for (int i = open_sockets - 1; i > 0; i--) {
            if (sockets[i].revents && !answer(sockets[i].fd)) {
                close(sockets[i].fd);
                sockets[i] = sockets[--open_sockets];
            }
        }
        int accepted = sockets[0].revents ? accept(sockets[0].fd, NULL, NULL) : -1;
        if (accepted >= 0 && open_sockets <= MAX_CONNECTIONS)
            sockets[open_sockets++] = (struct pollfd){.fd = accepted, .events = POLLIN};
        else if (accepted >= 0)
            close(accepted);
    }
    err(1, "poll");
}
