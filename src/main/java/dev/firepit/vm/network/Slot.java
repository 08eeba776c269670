package dev.firepit.vm.network;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ConfinedProcess;
import dev.firepit.base.host.NetNamespace;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * One VM's network: a namespace with its two taps, its firewall and the gateway's sockets. It is never reused, so no
 * traffic of one sandbox can reach the next.
 */
public final class Slot implements AutoCloseable {
    private static final int AGENT_PORT = 7481;

    /**
     * Accepts the agent's replies, and redirects the guest's own TCP and UDP to the {@link GatewaySockets}. If no
     * server has those sockets open, tproxy fails and the packet is rejected, so the guest gets an error instead of a
     * timeout.
     */
    private static final String RULESET = """
            table inet firepit {
              chain from_guest {
                type filter hook prerouting priority raw; policy drop;
                iifname "%1$s" ip saddr %2$s ip daddr %3$s tcp sport %4$d tcp flags & (syn | ack) != syn accept
                iifname "%5$s" ip saddr %6$s goto from_user
              }
              chain from_user {
                ip daddr %7$s udp dport %8$d accept
                ip daddr %7$s tcp dport %8$d tproxy ip to %7$s:%9$d accept
                ip daddr != 198.18.0.0/16 meta l4proto { tcp, udp } tproxy ip to %7$s:%9$d accept
                reject with icmp type admin-prohibited
              }
            }
            """.formatted(
                    Nic.CONTROL.tap(),
                    Nic.CONTROL.guestAddress(),
                    Nic.CONTROL.hostAddress(),
                    AGENT_PORT,
                    Nic.USER.tap(),
                    Nic.USER.guestAddress(),
                    Nic.USER.hostAddress(),
                    GatewaySockets.DNS_PORT,
                    GatewaySockets.PORT);

    /** Makes every other address local to the namespace, so that no packet is ever forwarded. */
    private static final String ROUTES = """
            link set dev lo up
            route add local default dev lo table main
            """;

    private final NetNamespace namespace;
    private volatile GatewaySockets sockets;

    private Slot(NetNamespace namespace, GatewaySockets sockets) {
        this.namespace = namespace;
        this.sockets = sockets;
    }

    public NetNamespace namespace() {
        return namespace;
    }

    public GatewaySockets gatewaySockets() {
        return sockets;
    }

    /** Opens new sockets for the next gateway, because a gateway closes them when it stops. */
    public void reopenGatewaySockets() {
        try {
            sockets = GatewaySockets.open(namespace);
        } catch (IOException e) {
            throw FirepitException.couldNot("open a VM's network again", e);
        }
    }

    public static Slot create() {
        try (var undo = new Undo()) {
            var namespace = undo.add(NetNamespace.create(), NetNamespace::close);
            namespace.runWithInput(link(Nic.USER) + link(Nic.CONTROL) + ROUTES, "ip", "-batch", "-");
            namespace.runWithInput(RULESET, "nft", "-f", "-");
            var slot = new Slot(namespace, GatewaySockets.open(namespace));
            undo.dismiss();
            return slot;
        } catch (IOException e) {
            throw FirepitException.couldNot("make a VM's network", e);
        }
    }

    /** Returns the slot that a running VMM is in. */
    public static Slot of(ConfinedProcess vmm) throws IOException {
        try (var undo = new Undo()) {
            var namespace = undo.add(NetNamespace.of(vmm), NetNamespace::close);
            var slot = new Slot(namespace, GatewaySockets.open(namespace));
            undo.dismiss();
            return slot;
        }
    }

    /**
     * Returns the commands that set up a tap. The MAC addresses and the neighbour entry are fixed, so the first packet
     * after a restore needs no ARP.
     */
    private static String link(Nic nic) {
        return """
                tuntap add dev %1$s mode tap vnet_hdr
                link set dev %1$s address %2$s addrgenmode none
                address add %3$s/30 dev %1$s
                link set dev %1$s up
                neighbour add %4$s lladdr %5$s nud permanent dev %1$s
                """.formatted(nic.tap(), nic.hostMac(), nic.hostAddress(), nic.guestAddress(), nic.guestMac());
    }

    /**
     * Connects a new namespace in place of a guest, with the guest's address. Host programs that run in it reach the
     * network only through the gateway.
     */
    public NetNamespace connectNamespaceAsGuest() throws IOException {
        try (var undo = new Undo()) {
            var guest = undo.add(NetNamespace.create(), NetNamespace::close);
            String hostSide = """
                    link delete %1$s
                    link add %1$s type veth peer name eth0 netns %2$s
                    address add %3$s/30 dev %1$s
                    link set dev %1$s up
                    """.formatted(Nic.USER.tap(), guest.path(), Nic.USER.hostAddress());
            String guestSide = """
                    address add %s/30 dev eth0
                    link set dev eth0 up
                    route add default via %s
                    """.formatted(Nic.USER.guestAddress(), Nic.USER.hostAddress());
            namespace.runWithInput(hostSide, "ip", "-batch", "-");
            guest.runWithInput(guestSide, "ip", "-batch", "-");
            undo.dismiss();
            return guest;
        }
    }

    public static InetSocketAddress agentAddress() {
        return new InetSocketAddress(InetAddress.ofLiteral(Nic.CONTROL.guestAddress()), AGENT_PORT);
    }

    @Override
    public void close() {
        try (namespace) {
            sockets.close();
        }
    }
}
