// Small wrappers around system calls that several parts need.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))

// For boot: if result is negative, prints the step and errno on the console and ends the VM. Returns result.
int must(int result, const char *step, ...) __attribute__((format(printf, 2, 3)));

// The file as a string to free, or NULL with errno set. It neither blocks on a pipe nor reads without end.
char *read_text(int folder, const char *path);
int write_text(int folder, const char *path, const char *text);
bool write_all(int fd, const void *data, size_t length);

// The number that follows the label in the text, or 0.
unsigned long long number_after(const char *text, const char *label);
// A line of the text of /proc/meminfo, in bytes.
unsigned long long meminfo_bytes(const char *meminfo, const char *label);

// Like mkdir -p. The path is changed, and put back before returning.
int make_folders(char *path);
int make_parents(char *path);

// Closes *fd if it is open and marks it closed, leaving errno alone.
void close_fd(int *fd);
