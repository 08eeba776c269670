package dev.firepit.app.server;

import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.host.Ids;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.NewVm;
import dev.firepit.sandbox.lifecycle.VmSource;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.vmm.VmSize;

/** Gives new sandboxes no VM, so that {@code serve --simulate-vms} can measure the control plane alone. */
final class SimulatedVmSource implements VmSource {
    private record NoVm(Running status) implements NewVm {
        @Override
        public void activate() {}

        @Override
        public void destroy() {}
    }

    @Override
    public NewVm take(SandboxId id, Template template, VmSize size) {
        return new NoVm(new Running(Ids.next(), "simulated: it has no VM"));
    }
}
