#include "network.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <net/ethernet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <linux/rtnetlink.h>

#include "protocol.h"
#include "system.h"

// Keeps less in flight than a command's ring holds, so that a reader can resume after losing its connection.
enum { SEND_BUFFER = 128 * 1024, LAST_INDEX = 32 };

struct link {
    const char *name, *address, *peer;
};

static const struct link USER = {"eth0", "198.18.0.2", GATEWAY};
static const struct link CONTROL = {"control", "198.18.0.6", CONTROL_HOST};

static int guest_namespace, control_namespace;

static struct sockaddr ip(const char *address, int port) {
    struct sockaddr_in inet = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {inet_addr(address)}};
    struct sockaddr generic;
    memcpy(&generic, &inet, sizeof generic);
    return generic;
}

// Each MAC is 06:00 followed by the IPv4 address.
static struct sockaddr mac_of(const char *address) {
    struct sockaddr mac = {.sa_family = ARPHRD_ETHER, .sa_data = {0x06, 0x00}};
    inet_pton(AF_INET, address, mac.sa_data + 2);
    return mac;
}

static int new_socket(void) { return must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open a socket"); }

static int find_nic(int sock, const struct link *link) {
    struct sockaddr wanted = mac_of(link->address);
    for (int index = 1; index <= LAST_INDEX; index++) {
        struct ifreq nic = {.ifr_ifindex = index};
        if (ioctl(sock, SIOCGIFNAME, &nic) == 0 && ioctl(sock, SIOCGIFHWADDR, &nic) == 0 &&
            memcmp(nic.ifr_hwaddr.sa_data, wanted.sa_data, ETH_ALEN) == 0)
            return index;
    }
    errno = ENODEV;
    return must(-1, "find the NIC for %s by its MAC", link->address);
}

// Names the link's NIC, and moves it into the namespace.
static void place_nic(int sock, const struct link *link, int namespace) {
    struct {
        struct nlmsghdr header;
        struct ifinfomsg nic;
        struct rtattr namespace_header;
        int namespace;
        struct rtattr name_header;
        char name[IFNAMSIZ];
    } request = {
        .header = {.nlmsg_len = sizeof request, .nlmsg_type = RTM_SETLINK, .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK},
        .nic = {.ifi_index = find_nic(sock, link)},
        .namespace_header = {RTA_LENGTH(sizeof(int)), IFLA_NET_NS_FD},
        .namespace = namespace,
        .name_header = {RTA_LENGTH(IFNAMSIZ), IFLA_IFNAME},
    };
    snprintf(request.name, sizeof request.name, "%s", link->name);
    struct {
        struct nlmsghdr header;
        struct nlmsgerr outcome;
    } answer;
    int netlink = must(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE), "open netlink");
    must(send(netlink, &request, sizeof request, 0), "write to netlink");
    must(recv(netlink, &answer, sizeof answer, 0), "read from netlink");
    errno = -answer.outcome.error;
    must(answer.outcome.error, "name and move the NIC %s", link->name);
    close(netlink);
}

static void bring_up(int sock, const char *name) {
    struct ifreq nic = {0};
    snprintf(nic.ifr_name, sizeof nic.ifr_name, "%s", name);
    must(ioctl(sock, SIOCGIFFLAGS, &nic), "read the flags of %s", name);
    nic.ifr_flags |= IFF_UP;
    must(ioctl(sock, SIOCSIFFLAGS, &nic), "bring up %s", name);
}

static void configure(int sock, const struct link *link) {
    // IPv6 leads nowhere, and its solicitations would wake an idle guest. A kernel without it has no such file.
    char setting[64];
    snprintf(setting, sizeof setting, "/proc/sys/net/ipv6/conf/%s/disable_ipv6", link->name);
    write_text(AT_FDCWD, setting, "1");

    struct ifreq nic = {.ifr_addr = ip(link->address, 0)};
    snprintf(nic.ifr_name, sizeof nic.ifr_name, "%s", link->name);
    must(ioctl(sock, SIOCSIFADDR, &nic), "set the address of %s", link->name);
    nic.ifr_netmask = ip("255.255.255.252", 0);
    must(ioctl(sock, SIOCSIFNETMASK, &nic), "set the netmask of %s", link->name);
    bring_up(sock, link->name);

    // So that the first packet after a restore waits for no ARP.
    struct arpreq peer = {.arp_pa = ip(link->peer, 0), .arp_ha = mac_of(link->peer), .arp_flags = ATF_COM | ATF_PERM};
    snprintf(peer.arp_dev, sizeof peer.arp_dev, "%s", link->name);
    must(ioctl(sock, SIOCSARP, &peer), "add the neighbour of %s", link->name);
}

static void add_default_route(int sock) {
    struct rtentry route = {
        .rt_dst = ip("0.0.0.0", 0),
        .rt_genmask = ip("0.0.0.0", 0),
        .rt_gateway = ip(GATEWAY, 0),
        .rt_flags = RTF_UP | RTF_GATEWAY,
    };
    must(ioctl(sock, SIOCADDRT, &route), "add the default route");
}

// Accepted connections inherit these options, and so cost no calls of their own.
static void bind_listener(int listener) {
    struct linger reset_on_close = {.l_onoff = 1, .l_linger = 0};
    must(setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "set TCP_NODELAY");
    must(setsockopt(listener, SOL_SOCKET, SO_SNDBUF, &(int){SEND_BUFFER}, sizeof(int)), "set SO_SNDBUF");
    must(setsockopt(listener, SOL_SOCKET, SO_LINGER, &reset_on_close, sizeof reset_on_close), "set SO_LINGER");
    struct sockaddr address = ip(CONTROL.address, AGENT_PORT);
    must(bind(listener, &address, sizeof address), "bind port %d", AGENT_PORT);
}

static int current_namespace(void) {
    return must(open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), "open the network namespace");
}

int network_prepare(void) {
    int guest = current_namespace(), sock = new_socket();
    must(unshare(CLONE_NEWNET), "make the control namespace");
    // In the end only sockets are in that namespace, and every thread runs in the guest's.
    int control = current_namespace(), listener = new_socket();
    must(setns(guest, CLONE_NEWNET), "leave the control namespace");

    // The control NIC goes first, since it may have been given the name eth0.
    place_nic(sock, &CONTROL, control);
    place_nic(sock, &USER, guest);
    bring_up(sock, "lo");
    configure(sock, &USER);
    add_default_route(sock);

    must(setns(control, CLONE_NEWNET), "enter the control namespace");
    configure(listener, &CONTROL);
    bind_listener(listener);
    must(setns(guest, CLONE_NEWNET), "leave the control namespace");
    control_namespace = control;
    guest_namespace = guest;
    close(sock);
    return listener;
}

bool network_enter_control(void) { return setns(control_namespace, CLONE_NEWNET) == 0; }

void network_leave_control(void) {
    int saved = errno;
    must(setns(guest_namespace, CLONE_NEWNET), "leave the control namespace");
    errno = saved;
}
