/*
 * Carries the JDK's shared libraries inside the binary, and loads them from memory before main runs.
 *
 * The builder expects to link their functions statically, so each function gets a stub of the same name that jumps to
 * it. setup.sh lists the libraries and their functions in carried.h, each library after those that it needs.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The stubs are weak, because the builder has its own versions of some of the functions. */
#define LIBRARY(name, path)                                                                                            \
    extern const char name##_start[], name##_end[];                                                                    \
    __asm__(".pushsection .rodata\n" #name "_start: .incbin \"" path "\"\n" #name "_end:\n.popsection");
#define FUNCTION(name)                                                                                                 \
    __attribute__((used)) static void *name##_address;                                                                 \
    __asm__(".pushsection .text\n.weak " #name "\n.hidden " #name "\n.type " #name ", @function\n" #name               \
            ": jmp *" #name "_address(%rip)\n.popsection");
#include "carried.h"
#undef LIBRARY
#undef FUNCTION

static _Noreturn void fail(const char *name, const char *cause) {
    fprintf(stderr, "%s: couldn't load %s from memory (%s); this needs memfd_create and a mounted /proc\n",
            program_invocation_short_name, name, cause);
    _exit(1);
}

/* The descriptor stays open: the loader knows a library by its path, so no later library may get the same number. */
static void *load(const char *name, const char *start, const char *end) {
    int made = memfd_create(name, MFD_CLOEXEC);
    /* A standard stream that the caller closed must not become the library. */
    int file = made < 0 ? -1 : fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (file < 0) fail(name, strerror(errno));
    close(made);
    while (start < end) {
        ssize_t written = write(file, start, end - start);
        if (written < 0) fail(name, strerror(errno));
        start += written;
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    if (!library) fail(name, dlerror());
    return library;
}

__attribute__((constructor)) static void load_all(void) {
    void *library;
#define LIBRARY(name, path) library = load(#name ".so", name##_start, name##_end);
#define FUNCTION(name) name##_address = dlsym(library, #name);
#include "carried.h"
}
