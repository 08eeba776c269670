package dev.firepit.vm.vmm;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** A virtual machine monitor (VMM), which is either Firecracker or QEMU. */
public interface Vmm {
    /**
     * The kernel arguments that both VMMs pass. They quiet the console, turn off idle timers, make a panic end the VM,
     * keep the kernel from touching a page before it is used, load no security module that needs a policy, and set
     * aside no 64 MiB of bounce buffers in a large guest, whose devices can reach all of its memory.
     */
    String KERNEL_ARGUMENTS = "console=ttyS0 loglevel=3 panic=-1 nowatchdog audit=0 cryptomgr.notests"
            + " transparent_hugepage=madvise page_alloc.shuffle=0 init_on_alloc=0 lsm=landlock,lockdown,yama,bpf"
            + " swiotlb=noforce";

    /** {@code firecracker} or {@code qemu}. */
    String name();

    /** Names the VMM and CPU as far as they decide whether a memory image can be restored. */
    String compatibility();

    /** The part of the kernel's command line that is the same for every boot. */
    String kernelArguments();

    /**
     * Returns the programs that must be stored for as long as a snapshot refers to them, keyed by the name that
     * {@link Jail#program} takes.
     */
    Map<String, Path> programs();

    /** The folder that the VMM sees, somewhere under the VM's own. */
    Path root(Path folder);

    /** The mode that a memory image needs for this VMM to map it. Only jails that link to it can reach it. */
    int memoryMode();

    /** Whether {@link #prepare} does enough work that it is worth calling before a VM is requested. */
    boolean isWorthPreparing();

    /** Does all of the start-up that doesn't depend on the guest. The jail must already have the {@link #programs}. */
    IdleVmm prepare(Jail jail) throws IOException;

    default VmNetwork network() {
        return new VmNetwork();
    }

    /** Takes control of a VM that an earlier server started. */
    Vm attach(Jail jail, VmSize size);
}
