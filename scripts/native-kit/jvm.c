/* Stand-in libjvm.so: the few JVM_* entry points that the JDK's JNI libraries call in a native image. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define NANOS_PER_SECOND 1000000000LL

/* The process */

void initialize(void) {}
void JVM_BeforeHalt(void) {}
void JVM_Halt(int status) { exit(status); }
void *JVM_FindLibraryEntry(void *library, const char *name) { return dlsym(library, name); }
char *JVM_NativePath(char *path) { return path; }
unsigned char JVM_IsUseContainerSupport(void) { return 0; }
unsigned char JVM_IsContainerized(void) { return 0; }

int JVM_ActiveProcessorCount(void) {
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Clocks */

static struct timespec now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time;
}

int64_t JVM_CurrentTimeMillis(void *env, void *class) {
    struct timespec time = now(CLOCK_REALTIME);
    return time.tv_sec * 1000LL + time.tv_nsec / 1000000;
}

int64_t JVM_NanoTime(void *env, void *class) {
    struct timespec time = now(CLOCK_MONOTONIC);
    return time.tv_sec * NANOS_PER_SECOND + time.tv_nsec;
}

/* -1 asks the caller for a nearer offset. */
int64_t JVM_GetNanoTimeAdjustment(void *env, void *class, int64_t offset_seconds) {
    struct timespec time = now(CLOCK_REALTIME);
    int64_t seconds = time.tv_sec - offset_seconds;
    return llabs(seconds) >= 1LL << 32 ? -1 : seconds * NANOS_PER_SECOND + time.tv_nsec;
}

/* Signals */

unsigned char JVM_RaiseSignal(int number) { return raise(number) == 0; }

int JVM_FindSignal(const char *name) {
    for (int number = 1; number < 32; number++) {
        const char *known = sigabbrev_np(number);
        if (known && strcmp(known, name) == 0) return number;
    }
    return -1;
}

/* Locks */

void *JVM_RawMonitorCreate(void) {
    pthread_mutex_t *mutex = malloc(sizeof *mutex);
    if (mutex) pthread_mutex_init(mutex, NULL);
    return mutex;
}

void JVM_RawMonitorDestroy(void *mutex) {
    pthread_mutex_destroy(mutex);
    free(mutex);
}

int JVM_RawMonitorEnter(void *mutex) { return pthread_mutex_lock(mutex); }
void JVM_RawMonitorExit(void *mutex) { pthread_mutex_unlock(mutex); }

/* Formatting. Unlike vsnprintf, jio_vsnprintf fails when the text is cut. */

int jio_vfprintf(FILE *out, const char *format, va_list values) { return vfprintf(out, format, values); }

int jio_vsnprintf(char *into, size_t size, const char *format, va_list values) {
    if ((intptr_t)size <= 0) return -1;
    int length = vsnprintf(into, size, format, values);
    return length >= 0 && (size_t)length >= size ? -1 : length;
}
