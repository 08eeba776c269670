package dev.firepit.sandbox;

import dev.firepit.catalog.TenantId;
import dev.firepit.error.Undo;
import dev.firepit.sandbox.Checkpoints.Pinned;
import dev.firepit.snapshot.SnapshotKeeper.Pin;
import dev.firepit.snapshot.Snapshots;
import jakarta.inject.Singleton;
import java.nio.file.Path;

/** Lends out the disk images of two points in time, for comparing. */
@Singleton
public final class Disks {
    /** Two ext4 images that a guest wrote, so the host must never mount them. They stay until this is closed. */
    public record Pair(Path before, Path after, Undo pins) implements AutoCloseable {
        @Override
        public void close() {
            pins.close();
        }
    }

    private final Residents residents;
    private final Checkpoints checkpoints;
    private final StateCaptures captures;
    private final Snapshots snapshots;

    Disks(Residents residents, Checkpoints checkpoints, StateCaptures captures, Snapshots snapshots) {
        this.residents = residents;
        this.checkpoints = checkpoints;
        this.captures = captures;
        this.snapshots = snapshots;
    }

    /** {@code to} is an id, or a name in the lineage of {@code from}. */
    public Pair between(TenantId tenant, String from, String to) {
        try (var pins = new Undo()) {
            Pinned before = pins.add(checkpoints.pin(tenant, from), Pinned::close);
            Pinned after = pins.add(checkpoints.pin(tenant, to, before.row().lineage()), Pinned::close);
            return new Pair(disk(before.pin()), disk(after.pin()), pins.handOver());
        }
    }

    /** {@code from} is an id, or a name in the sandbox's lineage. */
    public Pair since(String from, SandboxId id) {
        try (var _ = residents.turn(id);
                var pins = new Undo()) {
            Pinned before = pins.add(
                    checkpoints.pin(
                            id.tenant(), from, residents.row(id).descent().lineage()),
                    Pinned::close);
            Pin now = pins.add(captures.disk(id, false), Pin::close);
            return new Pair(disk(before.pin()), disk(now), pins.handOver());
        } catch (RuntimeException e) {
            throw residents.explain(id, e);
        }
    }

    private Path disk(Pin pin) {
        return snapshots.openDisk(pin.id()).disk();
    }
}
