/* What every JNI function of the host package shares. A failure returns -errno; Java words it. */
#pragma once

#include <errno.h>
#include <jni.h>

#define UNUSED __attribute__((unused))

/* Declares the static native method `name` of dev.firepit.base.host.`owner`. */
#define NATIVE(type, owner, name, ...)                                                                                 \
    JNIEXPORT type JNICALL Java_dev_firepit_base_host_##owner##_##name(UNUSED JNIEnv *env, UNUSED jclass class,        \
                                                                       ##__VA_ARGS__)

static inline long or_errno(long result) { return result < 0 ? -errno : result; }
