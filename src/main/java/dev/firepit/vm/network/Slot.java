package dev.firepit.vm.network;

import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ConfinedProcess;
import dev.firepit.base.host.NetNamespace;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * One VM's network: a namespace with its two taps, its firewall and the gateway's sockets. It is never reused, so no
 * traffic of one sandbox can reach the next.
 */
public final class Slot implements AutoCloseable {
    private static final int AGENT_PORT = 7481;
    private static final int VOLUME_PORT = 2049;
    private static final int VOLUME_BACKLOG = 2;

    private final NetNamespace namespace;
    private final @Nullable ServerSocketChannel volumeListener;
    private volatile @Nullable GatewaySockets sockets;

    private Slot(
            NetNamespace namespace, @Nullable GatewaySockets sockets, @Nullable ServerSocketChannel volumeListener) {
        this.volumeListener = volumeListener;
        this.namespace = namespace;
        this.sockets = sockets;
    }

    public NetNamespace namespace() {
        return namespace;
    }

    /** A bare namespace for VMs that have no NIC. They may share it, because closing it does nothing. */
    public static Slot withoutGateway(NetNamespace namespace) {
        return new Slot(namespace, null, null);
    }

    public boolean hasGateway() {
        return sockets != null;
    }

    public GatewaySockets gatewaySockets() {
        return requireNonNull(sockets, "the slot has no gateway");
    }

    /** It is open before the VM starts, because a restored guest that is refused waits for seconds to try again. */
    public ServerSocketChannel volumeListener() {
        return requireNonNull(volumeListener, "the slot has no NICs");
    }

    private static Slot openSockets(NetNamespace namespace, Undo undo) throws IOException {
        GatewaySockets gateway = undo.add(GatewaySockets.open(namespace), GatewaySockets::close);
        var address = new InetSocketAddress(InetAddress.ofLiteral(Nic.CONTROL.hostAddress()), VOLUME_PORT);
        return new Slot(namespace, gateway, namespace.listenTransparently(address, VOLUME_BACKLOG));
    }

    /** Opens new sockets for the next gateway, because a gateway closes them when it stops. */
    public void reopenGatewaySockets() {
        try {
            sockets = GatewaySockets.open(namespace);
        } catch (IOException e) {
            throw FirepitException.couldNot("open a VM's network again", e);
        }
    }

    /** Makes a slot with system calls alone, so that a burst of creates starts no process for it. */
    public static Slot create() {
        try (var undo = new Undo()) {
            var namespace = undo.add(NetNamespace.create(), NetNamespace::close);
            SlotFirewall.load(namespace, AGENT_PORT, VOLUME_PORT);
            SlotLinks.setUp(namespace);
            Slot slot = openSockets(namespace, undo);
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
            Slot slot = openSockets(namespace, undo);
            undo.dismiss();
            return slot;
        }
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
        if (hasGateway()) {
            try (namespace;
                    var _ = volumeListener()) {
                gatewaySockets().close();
            } catch (IOException e) {
                throw FirepitException.couldNot("close a VM's network", e);
            }
        }
    }
}
