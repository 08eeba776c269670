package dev.firepit.build.jobs;

import dev.firepit.base.host.ByteRange;
import dev.firepit.sandbox.template.BuildVm;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.agent.GuestMounts;
import dev.firepit.vm.machine.SpareDrive;
import dev.firepit.vm.snapshot.SnapshotPins;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The disks and mounts that a stage's VM has for the length of one step. None of them is on the stage's own disk, so
 * nothing of theirs enters its snapshot, not even as freed blocks.
 */
final class StepDisks {
    /** A private copy of a disk, mounted at a folder in the guest. */
    record Writable(String folder, ByteRange range) {}

    private final BuildVm vm;
    private final SpareDrive drive;
    private final Map<String, AttachedDisk> readOnly = new HashMap<>();
    private final Map<String, AttachedDisk> withoutLeftovers = new HashMap<>();
    private boolean inUse;
    private int names;

    StepDisks(BuildVm vm) {
        this.vm = vm;
        drive = new SpareDrive(vm.machine());
    }

    GuestMounts mounts() {
        inUse = true;
        return vm.machine().guest().mounts();
    }

    /** Returns an unused path in the guest's memory, which is deleted when the step ends. */
    String newPath() {
        inUse = true;
        return GuestMounts.STAGING + "/" + ++names;
    }

    AttachedDisk attach(SnapshotPins.Pin disk) {
        return readOnly.computeIfAbsent(disk.id(), _ -> {
            String folder = newPath();
            mounts().attachDisk(drive.add(disk.openDisk().disk(), 0), false, folder);
            return new AttachedDisk(vm.files(), folder);
        });
    }

    /** Attaches the disk of a stage or a base for reading this source, which then selects no {@link BootLeftovers}. */
    AttachedDisk attachSource(SnapshotPins.Pin disk, String source) {
        if (!BootLeftovers.areReachedBy(source)) {
            return attach(disk);
        }
        return withoutLeftovers.computeIfAbsent(disk.id(), _ -> {
            var copy = new AttachedDisk(vm.files(), attachCopy(disk, 0).folder);
            BootLeftovers.removeFrom(copy);
            return copy;
        });
    }

    /** Like {@link #attachSource}, for a step that writes to the source. */
    Writable attachWritableSource(SnapshotPins.Pin disk, String source) {
        Writable copy = attachWritable(disk);
        if (BootLeftovers.areReachedBy(source)) {
            BootLeftovers.removeFrom(new AttachedDisk(vm.files(), copy.folder));
        }
        return copy;
    }

    /** Attaches a copy of the disk that can grow as large as the stage's own. */
    Writable attachWritable(SnapshotPins.Pin disk) {
        return attachCopy(disk, vm.machine().size().diskBytes());
    }

    private Writable attachCopy(SnapshotPins.Pin disk, long minBytes) {
        ByteRange range = drive.add(disk.openDisk().disk(), minBytes);
        String folder = newPath();
        mounts().attachDisk(range, true, folder);
        return new Writable(folder, range);
    }

    /** Passes a temporary file that holds the disk as the step left it. Call {@link #unmountAll} first. */
    void extract(Writable disk, Consumer<SpareDrive.Extracted> reader) {
        drive.extract(disk.range, reader);
    }

    void unmountAll() {
        if (inUse) {
            mounts().unmountAll();
            if (vm.files().find(CommandDefaults.ROOT, GuestMounts.STAGING).isPresent()) {
                vm.files().remove(CommandDefaults.ROOT, GuestMounts.STAGING, true);
            }
            readOnly.clear();
            withoutLeftovers.clear();
            inUse = false;
        }
    }

    /** Ends the step, and discards what it wrote to the disks. */
    void release() {
        unmountAll();
        drive.clear();
    }
}
