package dev.firepit.build.jobs;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * Keeps the folders of {@code RUN --mount=type=cache}. Each is a disk of its own in the {@link StepCache}, so it counts
 * toward its tenant's quota, expires and goes with its tenant just as a step does. A step works on a copy,
 * which replaces the stored disk when the step ends.
 */
@Singleton
final class CacheMounts {
    /** The build's own time limit usually ends the wait first. */
    private static final WaitLimit LOCK_WAIT =
            new WaitLimit(Duration.ofHours(24), ErrorCode.BUILD_FAILED, "cancel that build");

    private final StepCache cache;
    private final MachineCapturer captures;
    private final Catalog catalog;
    private final KeyedLocks<StepTable.Step> locks =
            new KeyedLocks<>(LOCK_WAIT, _ -> "another build's step that has locked the cache mount");

    CacheMounts(StepCache cache, MachineCapturer captures, Catalog catalog) {
        this.cache = cache;
        this.captures = captures;
        this.catalog = catalog;
    }

    /** Waits until no other step on this host has locked any of these. Closing the result unlocks them. */
    Undo lock(BuildJob job, List<StepTable.Step> keys) {
        try (var held = new Undo()) {
            // Always in one order, so that two steps can't wait for each other.
            keys.stream()
                    .sorted(Comparator.comparing(StepTable.Step::digest))
                    .forEach(key ->
                            held.add(locks.lockWhile(key, () -> job.stopped().isEmpty())::close));
            return held.handOver();
        }
    }

    /** As in BuildKit, a build that doesn't use the cache begins each of its cache mounts afresh. */
    Optional<SnapshotPins.Pin> find(BuildJob job, StepTable.Step key) {
        boolean afresh = job.request().noCache() && job.isFirstUse(key);
        return afresh ? Optional.empty() : cache.find(job, StepKeys.onHost(key, catalog.host()));
    }

    void save(BuildJob job, StepTable.Step key, Path disk) {
        cache.put(job, StepKeys.onHost(key, catalog.host()), captures.captureIdleDisk(disk, VmSize.DEFAULT, true))
                .close();
    }
}
