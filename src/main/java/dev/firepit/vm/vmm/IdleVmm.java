package dev.firepit.vm.vmm;

import java.io.IOException;

/**
 * A VMM that is yet to get its guest. Either call expects the guest's files in the jail, and leaves it running. Use the
 * result only once the guest has answered: QEMU takes commands while it is still loading, and aborts on some.
 */
public interface IdleVmm extends AutoCloseable {
    Vm boot(VmSize size) throws IOException;

    Vm restore(VmSize size) throws IOException;

    @Override
    default void close() {}
}
