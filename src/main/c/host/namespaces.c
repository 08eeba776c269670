/* Network namespaces held by descriptor. A thread enters one for a single call and leaves before it returns to Java. */
#include "jni_support.h"

#include <fcntl.h>
#include <linux/if_tun.h>
#include <linux/netlink.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define NEW_NAMESPACE -1

static int current_namespace(void) { return open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC); }

/* Returns a descriptor for leave(), or -errno. */
static int enter(int namespace) {
    int home = or_errno(current_namespace());
    if (home < 0) return home;
    int result = or_errno(namespace == NEW_NAMESPACE ? unshare(CLONE_NEWNET) : setns(namespace, CLONE_NEWNET));
    if (result == 0) return home;
    close(home);
    return result;
}

static void leave(int home) {
    /* A shared thread stranded in a guest's namespace would open later sockets there. */
    if (setns(home, CLONE_NEWNET) < 0) abort();
    close(home);
}

NATIVE(jint, Syscalls, newNamespace) {
    int home = enter(NEW_NAMESPACE);
    if (home < 0) return home;
    int namespace = or_errno(current_namespace());
    leave(home);
    return namespace;
}

/* Opens a tap, which is made if it is missing. It then gets the interface index `index`, or any if that is 0. */
static int open_tap(JNIEnv *env, int namespace, jstring name, int index) {
    struct ifreq request = {.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR};
    if ((*env)->GetStringUTFLength(env, name) >= IFNAMSIZ) return -ENAMETOOLONG;
    (*env)->GetStringUTFRegion(env, name, 0, (*env)->GetStringLength(env, name), request.ifr_name);
    int home = enter(namespace);
    if (home < 0) return home;
    int tap = or_errno(open("/dev/net/tun", O_RDWR | O_CLOEXEC));
    leave(home);
    if (tap < 0) return tap;
    int result = index ? or_errno(ioctl(tap, TUNSETIFINDEX, &index)) : 0;
    if (result == 0) result = or_errno(ioctl(tap, TUNSETIFF, &request));
    if (result == 0) return tap;
    close(tap);
    return result;
}

NATIVE(jint, Syscalls, openTap, jint namespace, jstring name) { return open_tap(env, namespace, name, 0); }

/* Makes a tap that lasts as long as the namespace. */
NATIVE(jint, Syscalls, makeTap, jint namespace, jstring name, jint index) {
    int tap = open_tap(env, namespace, name, index);
    if (tap < 0) return tap;
    int result = or_errno(ioctl(tap, TUNSETPERSIST, 1L));
    close(tap);
    return result;
}

NATIVE(jint, Syscalls, setTapOwner, jint tap, jint uid) { return or_errno(ioctl(tap, TUNSETOWNER, (long)uid)); }

static int open_socket(int namespace, int family, int type, int protocol) {
    int home = enter(namespace);
    if (home < 0) return home;
    int fd = or_errno(socket(family, type | SOCK_CLOEXEC, protocol));
    leave(home);
    return fd;
}

/* The kernel handles the requests during the send, so all of its replies are waiting when that returns. */
static int converse(int fd, const jbyte *requests, int length, jbyte *replies, int room) {
    int on = 1, filled = 0;
    /* Otherwise an error would repeat the whole request. */
    if (setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof on) < 0) return -errno;
    if (send(fd, requests, length, 0) < 0) return -errno;
    while (filled < room) {
        int count = recv(fd, replies + filled, room - filled, MSG_DONTWAIT);
        if (count < 0) return errno == EAGAIN ? filled : -errno;
        filled += count;
    }
    return filled;
}

/* Sends netlink messages to the kernel, and returns how many bytes of `replies` it has filled. */
NATIVE(jint, Syscalls, netlink, jint namespace, jint protocol, jbyteArray requests, jbyteArray replies) {
    int length = (*env)->GetArrayLength(env, requests), room = (*env)->GetArrayLength(env, replies);
    jbyte sent[length], received[room];
    (*env)->GetByteArrayRegion(env, requests, 0, length, sent);
    int fd = open_socket(namespace, AF_NETLINK, SOCK_RAW, protocol);
    if (fd < 0) return fd;
    int result = converse(fd, sent, length, received, room);
    close(fd);
    if (result > 0) (*env)->SetByteArrayRegion(env, replies, 0, result, received);
    return result;
}

static int descriptor_of(JNIEnv *env, jobject channel) {
    jclass selectable = (*env)->FindClass(env, "sun/nio/ch/SelChImpl");
    jmethodID getter = selectable ? (*env)->GetMethodID(env, selectable, "getFDVal", "()I") : NULL;
    return getter ? (*env)->CallIntMethod(env, channel, getter) : -ENOSYS;
}

/* Puts an IPv4 socket of the namespace behind a channel that was just opened, in place of its own. */
NATIVE(jint, Syscalls, moveSocket, jint namespace, jobject channel, jint type) {
    int target = descriptor_of(env, channel);
    if (target < 0) return target;
    int fd = open_socket(namespace, AF_INET, type, type == SOCK_RAW ? IPPROTO_RAW : 0);
    if (fd < 0) return fd;
    int result = or_errno(dup3(fd, target, O_CLOEXEC));
    close(fd);
    return result;
}

/* Lets a socket take traffic that is addressed to others, and answer in their name. */
NATIVE(jint, Syscalls, makeTransparent, jobject channel) {
    int fd = descriptor_of(env, channel), on = 1;
    if (fd < 0) return fd;
    if (setsockopt(fd, SOL_IP, IP_TRANSPARENT, &on, sizeof on) < 0) return -errno;
    if (setsockopt(fd, SOL_IP, IP_RECVORIGDSTADDR, &on, sizeof on) < 0) return -errno;
    return or_errno(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
}

/* Where the next datagram was sent, as the address above 16 bits of port; 0 if there is none. It stays queued. */
NATIVE(jlong, Syscalls, peekDestination, jobject channel) {
    int fd = descriptor_of(env, channel);
    if (fd < 0) return fd;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof(struct sockaddr_in))];
    } control;
    struct msghdr message = {.msg_control = &control, .msg_controllen = sizeof control};
    if (recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT) < 0) return errno == EAGAIN ? 0 : -errno;
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    if (!header || header->cmsg_level != SOL_IP || header->cmsg_type != IP_ORIGDSTADDR) return -EPROTO;
    struct sockaddr_in destination;
    memcpy(&destination, CMSG_DATA(header), sizeof destination);
    return (jlong)ntohl(destination.sin_addr.s_addr) << 16 | ntohs(destination.sin_port);
}
