#include "port.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "system.h"

// One way of the stream. It holds bytes only until the other end takes them.
struct way {
    int from, to;
    uint8_t *buffer;
    size_t start, end;
    bool finished;
    bool reset; // The other way met a reset, which the kernel reports only once.
};

static int dial(const void *address, socklen_t length) {
    int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && connect(fd, address, length) < 0) close_fd(&fd);
    return fd;
}

// Servers that listen on "localhost" differ in which loopback address they take.
static int dial_loopback(uint16_t port) {
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = dial(&four, sizeof four);
    return fd >= 0 ? fd : dial(&six, sizeof six);
}

// Moves what it can without waiting. False if either end has broken.
static bool advance(struct way *way) {
    if (way->start == way->end && !way->finished) {
        ssize_t got = recv(way->from, way->buffer, CHUNK, MSG_DONTWAIT);
        if (got < 0) return errno == EAGAIN;
        if (got == 0 && way->reset) return false;
        way->start = 0;
        way->end = got;
        way->finished = got == 0;
        if (way->finished) shutdown(way->to, SHUT_WR);
    }
    if (way->start == way->end) return true;
    ssize_t sent = send(way->to, way->buffer + way->start, way->end - way->start, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) way->start += sent;
    return sent >= 0 || errno == EAGAIN;
}

static struct pollfd awaited_by(const struct way *way) {
    if (way->start < way->end) return (struct pollfd){way->to, POLLOUT, 0};
    return (struct pollfd){way->finished ? -1 : way->from, POLLIN, 0};
}

// Returns whether both ways ended in good order.
static bool relay(struct connection *c, int server) {
    struct way in = {.from = c->fd, .to = server, .buffer = c->in},
               out = {.from = server, .to = c->fd, .buffer = c->out};
    while (!c->lost && !(in.finished && out.finished)) {
        // The third hears of a reset while the server is silent, or isn't reading.
        struct pollfd watched[] = {awaited_by(&in), awaited_by(&out), {out.finished ? -1 : c->fd, 0, 0}};
        if ((poll(watched, COUNT(watched), -1) < 0 && errno != EINTR) || watched[2].revents) return false;
        // A server may answer and close without reading all of a request.
        if (watched[0].revents && !advance(&in)) {
            out.reset = errno == ECONNRESET;
            in = (struct way){.finished = true};
        }
        if (watched[1].revents && !advance(&out)) return false;
    }
    return !c->lost && !out.reset;
}

// A reset discards what is still unsent, which may be a server's whole answer.
static void await_sent(int fd) {
    if (setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){1}, sizeof(int)) < 0) return;
    while (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, -1) < 0 && errno == EINTR) continue;
}

void op_connect(struct connection *c) {
    uint32_t port = take_u32(c);
    if (!request_ok(c)) return;
    int server = dial_loopback(port);
    if (server < 0) return fail_number(c, FAIL_PORT_CLOSED, port);
    setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    reply_empty(c, REPLY_OPENED);
    flush(c);
    struct linger ending = {.l_onoff = !relay(c, server)};
    setsockopt(c->fd, SOL_SOCKET, SO_LINGER, &ending, sizeof ending);
    setsockopt(server, SOL_SOCKET, SO_LINGER, &ending, sizeof ending);
    close(server);
    if (ending.l_onoff) await_sent(c->fd);
    c->lost = true;
}
