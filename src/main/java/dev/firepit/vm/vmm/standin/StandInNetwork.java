package dev.firepit.vm.vmm.standin;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedProcess;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.VmNetwork;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A stand-in has no NIC, so it answers for its agent on the server's own loopback. */
final class StandInNetwork extends VmNetwork {
    /** The slot that all stand-ins share, unless each has a real one. */
    private final @Nullable Slot shared;

    StandInNetwork(boolean withSlots) {
        try {
            shared = withSlots ? null : Slot.withoutGateway(NetNamespace.create());
        } catch (IOException e) {
            throw FirepitException.couldNot("make the stand-ins' network namespace", e);
        }
    }

    /** The uids of one server's VMs lie in a range of 65,536, so their last two bytes differ. */
    static InetSocketAddress agentAddress(Jail jail) {
        String address = "127.1.%d.%d".formatted(jail.uid() >> 8 & 0xff, jail.uid() & 0xff);
        return new InetSocketAddress(
                InetAddress.ofLiteral(address), Slot.agentAddress().getPort());
    }

    @Override
    public Slot newSlot() {
        return shared != null ? shared : super.newSlot();
    }

    @Override
    public Slot slotOf(ConfinedProcess vmm) throws IOException {
        return shared != null ? shared : super.slotOf(vmm);
    }

    @Override
    public Guest guestIn(Jail jail) {
        return new Guest(() -> SocketChannel.open(StandardProtocolFamily.INET), agentAddress(jail));
    }
}
