package dev.firepit.vm.vmm;

import java.io.IOException;

/**
 * A VMM that has no guest yet. Both methods expect the guest's files in the jail, and leave the guest running. Use the
 * returned {@link Vm} only after the guest has answered, because QEMU accepts commands while it is still loading and
 * aborts on some of them.
 */
public interface IdleVmm extends AutoCloseable {
    Vm boot(VmSize size) throws IOException;

    Vm restore(VmSize size) throws IOException;

    @Override
    default void close() {}
}
