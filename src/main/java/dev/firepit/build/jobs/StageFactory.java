package dev.firepit.build.jobs;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.BuildVm;
import dev.firepit.sandbox.template.BuildVmFactory;
import dev.firepit.sandbox.template.GuestSetup;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.tenant.quotas.StorageMeter;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;

/** Creates stages, and boots their VMs within the tenant's quota. */
@Singleton
final class StageFactory {
    /** Compilers and package managers need more than a sandbox's default. */
    private static final int MIN_MEMORY_MIB = 1024;

    private final StepCache cache;
    private final BuildVmFactory buildVms;
    private final PoolService pools;
    private final MachineCapturer captures;
    private final GuestSetup guestSetup;
    private final QuotaService quotas;
    private final StorageMeter meter;

    StageFactory(
            StepCache cache,
            BuildVmFactory buildVms,
            PoolService pools,
            MachineCapturer captures,
            GuestSetup guestSetup,
            QuotaService quotas,
            StorageMeter meter) {
        this.cache = cache;
        this.buildVms = buildVms;
        this.pools = pools;
        this.captures = captures;
        this.guestSetup = guestSetup;
        this.quotas = quotas;
        this.meter = meter;
    }

    Stage open(BuildJob job, BaseDisk base) {
        return open(job, base, job.target().size(base.size()));
    }

    /** Opens a stage that is no part of the template, and so keeps its base's disk if the build asks for less. */
    Stage openAtFullSize(BuildJob job, BaseDisk base) {
        return open(job, base, job.target().sizeWithoutShrinking(base.size()));
    }

    private Stage open(BuildJob job, BaseDisk base, VmSize size) {
        return new Stage(job, base, size, cache, disk -> boot(job, disk, size), buildVms, captures, guestSetup);
    }

    /**
     * Stops the build if the host or the tenant has run out of space, since a step can write until its disk is full.
     */
    void stopIfOutOfRoom(BuildJob job) {
        try {
            quotas.requireStorageSpace(job.tenant());
        } catch (FirepitException e) {
            job.stop(Build.State.FAILED, e.getMessage());
        }
    }

    private BuildVm boot(BuildJob job, Path disk, VmSize size) {
        var roomy = new VmSize(size.cpus(), Math.max(size.memoryMib(), MIN_MEMORY_MIB), size.diskMib());
        try (var undo = new Undo()) {
            undo.add(quotas.claimForBuild(job.tenant(), roomy)::close);
            BuildVm vm = pools.startQueued(
                    job.tenant(),
                    () -> buildVms.boot(job.tenant(), disk, roomy, job.request().network(), job.listener()));
            undo.add(meter.include(job.tenant(), vm.machine().id())::close);
            vm.whenClosed(undo.handOver()::close);
            return vm;
        }
    }
}
