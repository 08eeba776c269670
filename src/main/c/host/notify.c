/* Sends one datagram to a Unix socket, which the JDK can't, as systemd's notification protocol needs. */
#include "jni_support.h"

#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* `path` has no terminator. One that starts with NUL is in the abstract namespace. */
NATIVE(jint, Syscalls, sendDatagram, jbyteArray path, jbyteArray message) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t path_length = (*env)->GetArrayLength(env, path);
    if (path_length >= sizeof address.sun_path) return -ENAMETOOLONG;
    (*env)->GetByteArrayRegion(env, path, 0, path_length, (jbyte *)address.sun_path);

    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) return -errno;
    jbyte *text = (*env)->GetByteArrayElements(env, message, NULL);
    long sent = or_errno(sendto(fd, text, (*env)->GetArrayLength(env, message), MSG_NOSIGNAL,
                                (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + path_length));
    (*env)->ReleaseByteArrayElements(env, message, text, JNI_ABORT);
    close(fd);
    return sent;
}
