package dev.firepit.sandbox.lifecycle;

import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.vmm.VmSize;

/** Supplies the VM of a sandbox that is created from a template. */
public interface VmSource {
    NewVm take(SandboxId id, Template template, VmSize size);
}
