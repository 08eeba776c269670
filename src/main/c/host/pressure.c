/* Sets and waits for the notifications of pressure stall files and cgroups' events files, which the JDK can't poll. */
#include "jni_support.h"

#include <poll.h>
#include <unistd.h>

NATIVE(jint, Syscalls, write, jint fd, jbyteArray from) {
    jbyte *bytes = (*env)->GetByteArrayElements(env, from, NULL);
    int count = or_errno(write(fd, bytes, (*env)->GetArrayLength(env, from)));
    (*env)->ReleaseByteArrayElements(env, from, bytes, JNI_ABORT);
    return count;
}

NATIVE(jint, Syscalls, awaitChange, jint fd, jint timeout_millis) {
    struct pollfd watched = {.fd = fd, .events = POLLPRI};
    int ready = poll(&watched, 1, timeout_millis);
    if (ready <= 0) return ready == 0 || errno == EINTR ? 0 : -errno;

    /* An events file stays ready until it is read again. The read also fails if its cgroup is gone. */
    char text[256];
    return pread(fd, text, sizeof text, 0) < 0 ? -errno : 1;
}
