package dev.firepit.vm.machine;

import dev.firepit.base.error.Undo;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.vmm.IdleVmm;
import dev.firepit.vm.vmm.Jail;

/**
 * A uid, cgroup, network and idle VMM, made ahead of a VM. Closing it releases whatever has not been handed over to a
 * machine.
 *
 * @param resources ends the VMM, and releases its network and uid
 * @param files deletes the folder
 */
record PreparedJail(MachineFolder folder, Slot slot, Jail jail, IdleVmm vmm, Undo resources, Undo files)
        implements AutoCloseable {
    @Override
    public void close() {
        try (files) {
            resources.close();
        }
    }
}
