package dev.firepit.sandbox.lifecycle;

import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.vmm.VmSize;

/** Takes a VM from the template's warm pool, which starts one if it has none ready. */
public final class PooledVmSource implements VmSource {
    private final PoolService pools;
    private final LiveSandboxes live;

    public PooledVmSource(PoolService pools, LiveSandboxes live) {
        this.pools = pools;
        this.live = live;
    }

    @Override
    public NewVm take(SandboxId id, Template template, VmSize size) {
        Machine machine = pools.take(id.tenant(), template, size, new GuestIdentity(id.value()));
        return live.newVm(id, new VmStarter.Started(machine, null));
    }
}
