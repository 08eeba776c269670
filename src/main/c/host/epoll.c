/* Waits for descriptors that the JDK can't select on. */
#include "jni_support.h"

#include <sys/epoll.h>

NATIVE(jint, Syscalls, epollCreate) { return or_errno(epoll_create1(EPOLL_CLOEXEC)); }

/* The descriptor is reported once, with the token, and must then be armed again. */
NATIVE(jint, Syscalls, epollArm, jint epoll, jint fd, jlong token) {
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.u64 = token};
    int result = or_errno(epoll_ctl(epoll, EPOLL_CTL_MOD, fd, &event));
    return result == -ENOENT ? or_errno(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event)) : result;
}

/* Blocks until descriptors are ready, fills in their tokens, and returns how many there are. */
NATIVE(jint, Syscalls, epollWait, jint epoll, jlongArray tokens) {
    int capacity = (*env)->GetArrayLength(env, tokens);
    struct epoll_event events[capacity];
    int count = or_errno(epoll_wait(epoll, events, capacity, -1));
    for (int i = 0; i < count; i++) {
        jlong token = events[i].data.u64;
        (*env)->SetLongArrayRegion(env, tokens, i, 1, &token);
    }
    return count;
}
