package dev.firepit.build.jobs;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** Caches the disk that each build step produced, under a digest of the step and of the disk that it started from. */
@Singleton
final class StepCache {
    private final StepTable table;
    private final SnapshotPins pins;

    StepCache(StepTable table, SnapshotPins pins) {
        this.table = table;
        this.pins = pins;
    }

    /** Hashes strings, numbers, and lists and maps of those. Stored caches depend on the exact result. */
    static String digest(Object... parts) {
        return HostFiles.sha256(StoredJson.bytes(List.of(parts)));
    }

    /**
     * Makes a cache key. Each tenant has its own cache, since knowing an image's digests doesn't prove access to it.
     */
    static StepTable.Step key(TenantId tenant, Object... parts) {
        return new StepTable.Step(tenant, digest(parts));
    }

    /** Returns the cached disk, pinned. A damaged disk counts as a miss. */
    Optional<SnapshotPins.Pin> find(StepTable.Step step) {
        return pins.pinNamed(() -> table.snapshot(step)).flatMap(found -> {
            try (found) {
                found.openDisk();
                table.touch(step);
                return Optional.of(found.again());
            } catch (FirepitException e) {
                PeriodicJob.report("reading the build cache", e);
                return Optional.empty();
            }
        });
    }

    synchronized SnapshotPins.Pin put(StepTable.Step step, Snapshot made) {
        try (var pin = pins.pin(made.id())) {
            pins.releasing(table.snapshot(step).stream().toList(), () -> table.put(step, made.id()));
            return pin.again();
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
