/* The CPU's time-stamp counter, whose rate the kernel doesn't publish. */
#include "jni_support.h"

#include <x86intrin.h>

NATIVE(jlong, Syscalls, timeStampCounter) { return __rdtsc(); }
