package dev.firepit.sandbox.template;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.Undo;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.Optional;

/** Boots the VMs that build templates, each with its own gateway. */
@Singleton
public final class BuildVmFactory {
    private final MachineService machines;
    private final NetworkPolicyService egress;
    private final GatewayFactory gateways;

    BuildVmFactory(MachineService machines, NetworkPolicyService egress, GatewayFactory gateways) {
        this.machines = machines;
        this.egress = egress;
        this.gateways = gateways;
    }

    public BuildVm boot(TenantId tenant, Path disk, VmSize size, NetworkPolicy network, BuildListener listener) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(machines.boot(disk, size), Machine::destroy);
            var _ = listener.stop().thenRun(machine.guest()::close);
            machine.guest().reset(Optional.empty());
            if (!network.equals(NetworkPolicy.NOTHING)) {
                PolicyEvaluator evaluator = egress.evaluatorFor(tenant, network);
                machine.attachToSlot(slot -> gateways.open(machine.id(), listener.egressLog(), slot, evaluator));
            }
            var vm = new BuildVm(machine, egress.placeholders(tenant, network));
            undo.dismiss();
            return vm;
        }
    }

    /** Replaces the VM's network policy, and returns once the flows that the new one forbids are closed. */
    public void setNetwork(BuildVm vm, TenantId tenant, NetworkPolicy network) {
        gateways.setEvaluator(vm.machine().id(), egress.evaluatorFor(tenant, network));
    }
}
