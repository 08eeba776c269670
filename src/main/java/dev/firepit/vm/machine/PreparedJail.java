package dev.firepit.vm.machine;

import dev.firepit.base.error.Undo;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.vmm.IdleVmm;
import dev.firepit.vm.vmm.Jail;

/**
 * A place for a VM, with all that doesn't depend on its guest. Closing gives up whatever hasn't been handed over.
 *
 * @param holdings ends the VMM, and releases its network and uid
 * @param files deletes the folder
 */
record PreparedJail(MachineFolder folder, Slot slot, Jail jail, IdleVmm vmm, Undo holdings, Undo files)
        implements AutoCloseable {
    @Override
    public void close() {
        try (files) {
            holdings.close();
        }
    }
}
