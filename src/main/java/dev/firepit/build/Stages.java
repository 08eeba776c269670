package dev.firepit.build;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.machine.Captures;
import dev.firepit.pool.Pools;
import dev.firepit.template.Furnishing;
import dev.firepit.template.Workshop;
import dev.firepit.template.Workshops;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;

/** Opens stages, and holds what they work with. */
@Singleton
final class Stages {
    /** Compilers and package managers need more than a sandbox's default. */
    private static final int LEAST_MEMORY_MIB = 1024;

    private final StepCache cache;
    private final Workshops workshops;
    private final Pools pools;
    private final Captures captures;
    private final Furnishing furnishing;
    private final Quotas quotas;

    Stages(StepCache cache, Workshops workshops, Pools pools, Captures captures, Furnishing furnishing, Quotas quotas) {
        this.cache = cache;
        this.workshops = workshops;
        this.pools = pools;
        this.captures = captures;
        this.furnishing = furnishing;
        this.quotas = quotas;
    }

    Stage open(Job job, Foundation foundation) {
        return new Stage(
                job,
                foundation,
                cache,
                disk -> boot(job, disk, job.order().size(foundation.size())),
                captures,
                furnishing);
    }

    /** A step may write as much as its disk holds, so a build that runs the host or its tenant out of room is ended. */
    void stopIfOutOfRoom(Job job) {
        try {
            quotas.requireRoom(job.tenant());
        } catch (FirepitException e) {
            job.stop(Build.State.FAILED, e.getMessage());
        }
    }

    private Workshop boot(Job job, Path disk, Size size) {
        var roomy = new Size(size.cpus(), Math.max(size.memoryMib(), LEAST_MEMORY_MIB), size.diskMib());
        try (var undo = new Undo()) {
            undo.add(quotas.claimForBuild(job.tenant(), roomy)::close);
            Workshop workshop = pools.inTurn(
                    job.tenant(),
                    () -> workshops.boot(
                            job.tenant(), disk, roomy, job.request().network(), job.audience()));
            workshop.whenClosed(undo.handOver()::close);
            return workshop;
        }
    }
}
