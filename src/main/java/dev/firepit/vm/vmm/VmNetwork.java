package dev.firepit.vm.vmm;

import dev.firepit.base.host.ConfinedProcess;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.network.Slot;
import java.io.IOException;

/** How the VMs of a {@link Vmm} are connected. Every real one has a slot of its own, through which its agent is reached. */
public class VmNetwork {
    public Slot newSlot() {
        return Slot.create();
    }

    /** Returns the slot that a running VMM is in. */
    public Slot slotOf(ConfinedProcess vmm) throws IOException {
        return Slot.of(vmm);
    }

    /** Returns a client for the agent of the VM in this jail. */
    public Guest guestIn(Jail jail) {
        return new Guest(jail.network()::openSocket, Slot.agentAddress());
    }
}
