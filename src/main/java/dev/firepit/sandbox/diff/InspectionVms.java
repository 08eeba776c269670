package dev.firepit.sandbox.diff;

import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ByteRange;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;

/** Runs a task in a disposable VM of {@code base}, which has reflinks of other guests' disks on its spare drive. */
@Singleton
final class InspectionVms {
    private static final long MIB = 1 << 20;

    interface Task<T> {
        /** {@code places} are where the disks lie on the spare drive. */
        T run(Machine machine, List<ByteRange> places) throws IOException;
    }

    private final TemplateService templates;
    private final PoolService pools;
    private final MachineService machines;

    InspectionVms(TemplateService templates, PoolService pools, MachineService machines) {
        this.templates = templates;
        this.pools = pools;
        this.machines = machines;
    }

    /** {@code fault} is the message for when the VM fails. */
    <T> T run(TenantId tenant, List<Path> disks, String fault, Task<T> task) throws IOException {
        var places = new ArrayList<ByteRange>();
        var spare = new HashMap<Long, Path>();
        for (Path disk : disks) {
            long offset = places.isEmpty() ? MIB : Math.ceilDiv(places.getLast().end(), MIB) * MIB;
            places.add(new ByteRange(offset, Files.size(disk)));
            spare.put(offset, disk);
        }
        try (var held = new Undo()) {
            var base = held.add(
                    pools.pinSnapshot(tenant, templates.base(), VmSize.DEFAULT),
                    TemplateSnapshots.PinnedSnapshot::close);
            Machine machine = held.add(
                    pools.startQueued(tenant, () -> machines.restoreWithSpare(base.snapshot(), spare)),
                    Machine::destroy);
            return task.run(machine, places);
        } catch (FirepitException e) {
            // The original message advises deleting the sandbox, but the VM that failed isn't the sandbox's.
            throw e.code() == GUEST_FAULT ? new FirepitException(GUEST_FAULT, fault, e) : e;
        }
    }
}
