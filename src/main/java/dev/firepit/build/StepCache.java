package dev.firepit.build;

import dev.firepit.catalog.StepTable;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.host.Chore;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Json;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.snapshot.SnapshotKeeper;
import jakarta.inject.Singleton;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The disks that steps have left, each under a digest of the step and of the disk that it began from. */
@Singleton
final class StepCache {
    private final StepTable table;
    private final SnapshotKeeper keeper;

    StepCache(StepTable table, SnapshotKeeper keeper) {
        this.table = table;
        this.keeper = keeper;
    }

    /** The parts are strings, numbers, and lists and maps of those. */
    static String digest(Object... parts) {
        return HostFiles.sha256(Json.bytes(List.of(parts)));
    }

    /** Each tenant has a cache of its own: an image's digests are no proof that one may have it. */
    static StepTable.Step step(TenantId tenant, Object... parts) {
        return new StepTable.Step(tenant, digest(parts));
    }

    /** A damaged one counts as absent. */
    Optional<SnapshotKeeper.Pin> find(StepTable.Step step) {
        return keeper.pinNamed(() -> table.snapshot(step)).flatMap(found -> {
            try (found) {
                found.openDisk();
                table.touch(step);
                return Optional.of(found.again());
            } catch (FirepitException e) {
                Chore.report("reading the build cache", e);
                return Optional.empty();
            }
        });
    }

    synchronized SnapshotKeeper.Pin put(StepTable.Step step, Snapshot made) {
        try (var pin = keeper.pin(made.id())) {
            keeper.releasing(table.snapshot(step).stream().toList(), () -> table.put(step, made.id()));
            return pin.again();
        }
    }

    /** The longest unused go first. A disk that a build still names stays. */
    synchronized void forget(Instant unusedSince, int most) {
        table.unusedSince(unusedSince, most).forEach(this::forget);
    }

    synchronized void forgetAll(TenantId tenant) {
        table.of(tenant).forEach(this::forget);
    }

    private void forget(StepTable.Step step) {
        keeper.releasing(table.snapshot(step).stream().toList(), () -> table.delete(step));
    }
}
