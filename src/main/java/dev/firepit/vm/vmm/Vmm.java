package dev.firepit.vm.vmm;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;

/** A kind of VMM. */
public interface Vmm {
    /** What both VMMs tell the guest's kernel: a quiet console, no idle timers, that a panic ends the VM, to touch no page
     * before it is used, and to load no security module that needs a policy. */
    String KERNEL_ARGUMENTS = "console=ttyS0 loglevel=3 panic=-1 nowatchdog audit=0 cryptomgr.notests"
            + " transparent_hugepage=madvise page_alloc.shuffle=0 init_on_alloc=0 lsm=landlock,lockdown,yama,bpf";

    /** {@code firecracker} or {@code qemu}. */
    String name();

    /** Names the VMM and CPU as far as they decide whether a memory image can be restored. */
    String compatibility();

    /** The part of the kernel's command line that is the same for every boot. */
    String kernelArguments();

    /** The programs to keep for as long as a snapshot names them, by the name that {@link Jail#program} takes. */
    Map<String, Path> programs();

    /** The folder that the VMM sees, somewhere under the VM's own. */
    Path root(Path folder);

    /** The mode that a memory image needs for this VMM to map it. Only jails that link to it can reach it. */
    int memoryMode();

    /** Whether {@link #standBy} does so much that it is worth calling before a VM is asked for. */
    boolean startsAhead();

    /** Does all that needs no knowledge of the guest. The jail must have the {@link #programs}. */
    IdleVmm standBy(Jail jail) throws IOException;

    /** Takes control of a VM that an earlier server started. */
    Vm attach(Jail jail, VmSize size);
}
