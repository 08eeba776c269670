/* The command line's own terminal, standard streams and signals. */
#include "jni_support.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

static struct termios cooked;
static volatile bool is_raw;
static int signal_pipe[2];

NATIVE(jboolean, Terminal, isTerminal, jint fd) { return isatty(fd); }

/* Rows in the upper half and columns in the lower. */
NATIVE(jlong, Terminal, size, jint fd) {
    struct winsize size;
    return ioctl(fd, TIOCGWINSZ, &size) < 0 ? -errno : (jlong)size.ws_row << 16 | size.ws_col;
}

static void restore(void) {
    if (is_raw) {
        tcsetattr(STDIN_FILENO, TCSANOW, &cooked);
        is_raw = false;
    }
}

NATIVE(jint, Terminal, enterRawMode) {
    static bool saved;
    if (!saved) {
        if (tcgetattr(STDIN_FILENO, &cooked) < 0) return -errno;
        atexit(restore);
        saved = true;
    }
    struct termios raw = cooked;
    cfmakeraw(&raw);
    is_raw = true;
    return or_errno(tcsetattr(STDIN_FILENO, TCSANOW, &raw));
}

NATIVE(void, Terminal, leaveRawMode) { restore(); }

NATIVE(jboolean, StandardStreams, isPipeOrFile, jint fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && !S_ISCHR(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* A parent may share a descriptor that it made non-blocking, as Node.js does; the JDK's streams fail on those. */
static bool should_retry(int fd, short event) {
    if (errno == EAGAIN) {
        poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1);
        return true;
    }
    return errno == EINTR;
}

NATIVE(jint, StandardStreams, readSome, jint fd, jbyteArray into, jint offset, jint length) {
    jbyte buffer[65536];
    ssize_t count;
    do count = read(fd, buffer, (size_t)length < sizeof buffer ? (size_t)length : sizeof buffer);
    while (count < 0 && should_retry(fd, POLLIN));
    if (count < 0) return -errno;
    (*env)->SetByteArrayRegion(env, into, offset, count, buffer);
    return count;
}

NATIVE(jint, StandardStreams, writeSome, jint fd, jbyteArray from, jint offset, jint length) {
    jbyte buffer[65536];
    if ((size_t)length > sizeof buffer) length = sizeof buffer;
    (*env)->GetByteArrayRegion(env, from, offset, length, buffer);
    ssize_t count;
    do count = write(fd, buffer, length);
    while (count < 0 && should_retry(fd, POLLOUT));
    return or_errno(count);
}

NATIVE(jboolean, StandardStreams, isReadable, jint fd) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) > 0;
}

static void on_signal(int number) {
    int saved = errno;
    UNUSED ssize_t written = write(signal_pipe[1], &(unsigned char){number}, 1);
    errno = saved;
}

NATIVE(jint, HostSignal, openPipe) {
    if (pipe2(signal_pipe, O_CLOEXEC) < 0) return -errno;
    return or_errno(fcntl(signal_pipe[1], F_SETFL, O_NONBLOCK));
}

NATIVE(jint, HostSignal, sendToPipe, jint number) {
    struct sigaction action;
    /* Under nohup, a hang-up stays ignored. */
    if (number == SIGHUP && sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN) return 0;
    action = (struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART};
    return or_errno(sigaction(number, &action, NULL));
}

NATIVE(jint, HostSignal, readPipe) {
    unsigned char number;
    return TEMP_FAILURE_RETRY(read(signal_pipe[0], &number, 1)) == 1 ? number : -errno;
}
