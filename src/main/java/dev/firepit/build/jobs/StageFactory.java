package dev.firepit.build.jobs;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.BuildVm;
import dev.firepit.sandbox.template.BuildVmFactory;
import dev.firepit.sandbox.template.GuestSetup;
import dev.firepit.tenant.quotas.QuotaService;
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

    StageFactory(
            StepCache cache,
            BuildVmFactory buildVms,
            PoolService pools,
            MachineCapturer captures,
            GuestSetup guestSetup,
            QuotaService quotas) {
        this.cache = cache;
        this.buildVms = buildVms;
        this.pools = pools;
        this.captures = captures;
        this.guestSetup = guestSetup;
        this.quotas = quotas;
    }

    Stage open(BuildJob job, BaseDisk base) {
        return new Stage(
                job,
                base,
                cache,
                disk -> boot(job, disk, job.target().size(base.size())),
                buildVms,
                captures,
                guestSetup);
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
            vm.whenClosed(undo.handOver()::close);
            return vm;
        }
    }
}
