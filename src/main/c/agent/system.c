#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

enum { FIRST_TEXT = 8 * 1024, MAX_TEXT = 4 * 1024 * 1024 };

int must(int result, const char *step, ...) {
    if (result >= 0) return result;
    const char *cause = strerror(errno);
    char words[256];
    va_list arguments;
    va_start(arguments, step);
    vsnprintf(words, sizeof words, step, arguments);
    va_end(arguments);
    dprintf(STDERR_FILENO, "firepit agent: couldn't %s: %s\n", words, cause);
    tcdrain(STDERR_FILENO);
    // A reboot is what ends both VMMs. The check spares a machine where someone runs this by hand.
    if (getpid() == 1) reboot(RB_AUTOBOOT);
    _exit(1);
}

char *read_text(int folder, const char *path) {
    int fd = openat(folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0) return NULL;
    char *text = NULL;
    size_t length = 0, capacity = 0;
    ssize_t got = -1;
    do {
        if (length == capacity) {
            capacity = capacity ? 2 * capacity : FIRST_TEXT;
            char *larger = capacity <= MAX_TEXT ? realloc(text, capacity + 1) : NULL;
            if (!larger) {
                errno = ENOMEM;
                got = -1;
                break;
            }
            text = larger;
        }
        got = read(fd, text + length, capacity - length);
        if (got > 0) length += got;
    } while (got > 0);
    close_fd(&fd);
    if (got < 0) {
        free(text);
        return NULL;
    }
    text[length] = '\0';
    return text;
}

int write_text(int folder, const char *path, const char *text) {
    int fd = openat(folder, path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write_all(fd, text, strlen(text));
    close_fd(&fd);
    return written ? 0 : -1;
}

bool write_all(int fd, const void *data, size_t length) {
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, (const char *)data + done, length - done);
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) done += written;
    }
    return true;
}

unsigned long long number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

unsigned long long meminfo_bytes(const char *meminfo, const char *label) { return number_after(meminfo, label) * 1024; }

int make_parents(char *path) {
    char *slash = strrchr(path, '/');
    if (!slash || slash == path) return 0;
    *slash = '\0';
    int result = make_folders(path);
    *slash = '/';
    return result;
}

static int make_folder(const char *path) {
    if (mkdir(path, 0755) == 0) return 0;
    if (errno != EEXIST) return -1;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return 0;
    errno = EEXIST;
    return -1;
}

int make_folders(char *path) {
    if (make_folder(path) == 0) return 0;
    return errno == ENOENT && make_parents(path) == 0 ? make_folder(path) : -1;
}

void close_fd(int *fd) {
    if (*fd < 0) return;
    int saved = errno;
    close(*fd);
    *fd = -1;
    errno = saved;
}
