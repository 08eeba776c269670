package dev.firepit.build.jobs;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.Optional;

/** Caches the disk that each build step produced, under a key from {@link StepKeys}. */
@Singleton
final class StepCache {
    private final StepTable table;
    private final SnapshotPins pins;

    StepCache(StepTable table, SnapshotPins pins) {
        this.table = table;
        this.pins = pins;
    }

    /** Returns the cached disk, pinned. A damaged disk counts as a miss. */
    Optional<SnapshotPins.Pin> find(StepTable.Step step) {
        return pins.pinReferenced(() -> table.snapshot(step)).flatMap(found -> {
            try (found) {
                found.openDisk();
                table.touch(step);
                return Optional.of(found.duplicate());
            } catch (FirepitException e) {
                PeriodicJob.logFailure("reading the build cache", e);
                return Optional.empty();
            }
        });
    }

    synchronized SnapshotPins.Pin put(StepTable.Step step, Snapshot made) {
        try (var pin = pins.pin(made.id())) {
            pins.releasing(table.snapshot(step).stream().toList(), () -> table.put(step, made.id()));
            return pin.duplicate();
        }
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
