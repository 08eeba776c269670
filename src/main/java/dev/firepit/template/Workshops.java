package dev.firepit.template;

import dev.firepit.catalog.TenantId;
import dev.firepit.egress.Egress;
import dev.firepit.egress.Judge;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.Undo;
import dev.firepit.gateway.Gateways;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.util.Optional;

/** Boots the VMs that work on templates, each with a gateway of its own. */
@Singleton
public final class Workshops {
    private final Machines machines;
    private final Egress egress;
    private final Gateways gateways;

    Workshops(Machines machines, Egress egress, Gateways gateways) {
        this.machines = machines;
        this.egress = egress;
        this.gateways = gateways;
    }

    public Workshop boot(TenantId tenant, Path disk, Size size, NetworkPolicy network, Audience audience) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(machines.boot(disk, size), Machine::destroy);
            var _ = audience.stop().thenRun(machine.guest()::close);
            machine.guest().reset(Optional.empty());
            if (!network.equals(NetworkPolicy.NOTHING)) {
                Judge judge = egress.judge(tenant, network);
                machine.lendSlot(slot -> gateways.open(audience.egressLog(), slot, judge));
            }
            var workshop = new Workshop(machine, egress.placeholders(tenant, network));
            undo.dismiss();
            return workshop;
        }
    }
}
