/* Clocks that the JDK can't read, or can't read cheaply. */
#include "jni_support.h"

#include <time.h>
#include <x86intrin.h>

/* The CPU's time-stamp counter, whose rate the kernel doesn't publish. */
NATIVE(jlong, Syscalls, timeStampCounter) { return __rdtsc(); }

/* The CPU time of all the threads that a process has had. */
NATIVE(jlong, Syscalls, cpuNanos, jint pid) {
    /* The kernel's encoding of the clock. clock_getcpuclockid returns the same, but takes a system call to check it. */
    enum { CPUCLOCK_SCHED = 2 };
    struct timespec used;
    if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | CPUCLOCK_SCHED), &used) < 0) return -errno;
    return used.tv_sec * 1000000000L + used.tv_nsec;
}
