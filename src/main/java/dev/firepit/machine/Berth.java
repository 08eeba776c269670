package dev.firepit.machine;

import dev.firepit.error.Undo;
import dev.firepit.network.Slot;
import dev.firepit.vmm.Jail;
import dev.firepit.vmm.Standby;

/**
 * A place for a VM, with all that doesn't depend on its guest. Closing gives up whatever hasn't been handed over.
 *
 * @param holdings ends the VMM, and releases its network and uid
 * @param files deletes the folder
 */
record Berth(MachineFolder folder, Slot slot, Jail jail, Standby vmm, Undo holdings, Undo files)
        implements AutoCloseable {
    @Override
    public void close() {
        try (files) {
            holdings.close();
        }
    }
}
