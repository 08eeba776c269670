package dev.firepit.sandbox.checkpoint;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.lifecycle.CheckpointPins;
import dev.firepit.sandbox.lifecycle.CheckpointPins.Pinned;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.sandbox.lifecycle.SandboxCapturer;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.nio.file.Path;

/** Provides the disk images of checkpoints and sandboxes, for a diff or for reading their files. */
@Singleton
public final class DiskImageProvider {
    /** Two ext4 images that a guest wrote, so the host must never mount them. They stay until this is closed. */
    public record Pair(Path before, Path after, Undo pins) implements AutoCloseable {
        @Override
        public void close() {
            pins.close();
        }
    }

    /** Like a {@link Pair}, for one image. {@code user} is the default of its sandbox. */
    public record Single(Path image, String user, Undo pins) implements AutoCloseable {
        @Override
        public void close() {
            pins.close();
        }
    }

    private final LiveSandboxes live;
    private final CheckpointPins checkpoints;
    private final SandboxCapturer capturer;
    private final SnapshotStore snapshots;

    DiskImageProvider(
            LiveSandboxes live, CheckpointPins checkpoints, SandboxCapturer capturer, SnapshotStore snapshots) {
        this.live = live;
        this.checkpoints = checkpoints;
        this.capturer = capturer;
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
        try (var _ = live.lock(id);
                var pins = new Undo()) {
            Pinned before = pins.add(
                    checkpoints.pin(id.tenant(), from, live.row(id).ancestry().lineage()), Pinned::close);
            Pin now = pins.add(capturer.disk(id, false), Pin::close);
            return new Pair(disk(before.pin()), disk(now), pins.handOver());
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    public Single ofCheckpoint(TenantId tenant, String id) {
        try (var pins = new Undo()) {
            Pinned checkpoint = pins.add(checkpoints.pin(tenant, id), Pinned::close);
            return new Single(disk(checkpoint.pin()), checkpoint.defaults().user(), pins.handOver());
        }
    }

    public Single ofSandbox(SandboxId id) {
        try (var _ = live.lock(id);
                var pins = new Undo()) {
            Pin now = pins.add(capturer.disk(id, false), Pin::close);
            return new Single(disk(now), Sandbox.of(live.row(id)).defaults().user(), pins.handOver());
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        }
    }

    private Path disk(Pin pin) {
        return snapshots.openDisk(pin.id()).disk();
    }
}
