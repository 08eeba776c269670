package dev.firepit.sandbox.pool;

import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.vm.vmm.VmSize;

/** What the VMs of one pool have in common. */
public record PoolKey(TemplateReference reference, VmSize size) {}
