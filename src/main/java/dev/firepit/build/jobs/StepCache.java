package dev.firepit.build.jobs;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Caches the disk of each build step and of each cache mount, under a key from {@link StepKeys}. */
@Singleton
final class StepCache {
    private final StepTable table;
    private final SnapshotPins pins;

    StepCache(StepTable table, SnapshotPins pins) {
        this.table = table;
        this.pins = pins;
    }

    /** Returns the cached disk, pinned. A damaged disk counts as a miss. */
    Optional<SnapshotPins.Pin> find(BuildJob job, StepTable.Step step) {
        return pins.pinReferenced(() -> table.snapshot(step)).flatMap(found -> {
            try (found) {
                found.openDisk();
                table.touch(step, job.target().template());
                return Optional.of(found.duplicate());
            } catch (FirepitException e) {
                PeriodicJob.logFailure("reading the build cache", e);
                return Optional.empty();
            }
        });
    }

    synchronized SnapshotPins.Pin put(BuildJob job, StepTable.Step step, Snapshot made) {
        try (var pin = pins.pin(made.id())) {
            pins.releasing(
                    table.snapshot(step).stream().toList(),
                    () -> table.put(step, made.id(), job.target().template()));
            return pin.duplicate();
        }
    }

    /** Pins a disk that is no entry, and so is deleted once the pin is closed. */
    SnapshotPins.Pin hold(Snapshot made) {
        return pins.pin(made.id());
    }

    /** Forgets that the template has used any entry, and evicts those that no other template has used. */
    synchronized void release(TenantId tenant, String template) {
        List<StepTable.Step> steps = table.usedOnlyBy(tenant, template);
        pins.releasing(
                steps.stream().flatMap(step -> table.snapshot(step).stream()).toList(),
                () -> table.release(tenant, template, steps));
    }

    /** Evicts entries, least recently used first. A disk that a build still refers to isn't deleted. */
    synchronized void evict(Instant unusedSince, int limit) {
        table.unusedSince(unusedSince, limit).forEach(this::evict);
    }

    synchronized void evictAll(TenantId tenant) {
        table.of(tenant).forEach(this::evict);
    }

    private void evict(StepTable.Step step) {
        pins.releasing(table.snapshot(step).stream().toList(), () -> table.delete(step));
    }
}
