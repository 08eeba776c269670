package dev.firepit.vm.machine;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.store.Store;
import dev.firepit.base.store.StoreReservations.Reservation;
import dev.firepit.vm.agent.FrozenDisk;
import dev.firepit.vm.snapshot.MemoryPatch;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotDraft;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.MappedMemory;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;

/** Turns a machine into a snapshot. The guest is paused only while its dirty pages are copied out. */
public final class MachineCapturer {
    private static final long MAX_STATE_BYTES = 16 << 20;
    private static final long MIN_FREE_BYTES = 4 << 20;
    private static final long MAX_WORKING_SET_BYTES = 64 << 20;
    private static final Duration FREEZE_DEADLINE = Duration.ofMinutes(2);

    private final Store store;
    private final SnapshotStore snapshots;
    private final PlatformResolver platforms;
    private volatile Timing latestTiming = new Timing(Duration.ZERO, Duration.ZERO);

    public MachineCapturer(Store store, SnapshotStore snapshots, PlatformResolver platforms) {
        this.store = store;
        this.snapshots = snapshots;
        this.platforms = platforms;
    }

    /** How long a guest was paused, and how much of that time the VMM spent saving. */
    public record Timing(Duration frozen, Duration saving) {}

    public Timing latestTiming() {
        return latestTiming;
    }

    /**
     * Captures memory and disk. Whether or not that works, the machine is left running or paused as it was.
     *
     * @param durable false for a snapshot that is only restored at once, and needn't wait for the host's disk
     */
    public Snapshot capture(Machine machine, boolean durable) {
        MachineFolder folder = machine.folder();
        try (var cleanUp = new Undo();
                var undo = new Undo()) {
            Reservation room =
                    cleanUp.add(store.reserve(maxBytesToCapture(machine), !machine.isPaused()), Reservation::close);
            requireFree(MIN_FREE_BYTES);
            SnapshotDraft draft = cleanUp.add(snapshots.draft(), SnapshotDraft::close);
            removeSaved(machine);
            cleanUp.add(() -> removeSaved(machine));
            // Sync before the pause, so that the pause has little left to flush.
            HostFiles.sync(folder.disk());
            boolean trustDirtyLog = folder.invalidateDirtyLog();
            folder.finishRebase();
            var packed = new AtomicReference<Optional<List<ByteRange>>>();
            Parallel.all(List.of(
                    () -> packed.set(pauseAndSave(machine, draft, trustDirtyLog)), () -> beginMemory(machine, draft)));

            MemoryPatch patch = takePatch(machine, requireNonNull(packed.get()));
            byte[] state = Files.readAllBytes(moveOutOfJail(machine, JailFile.SAVED_STATE, MAX_STATE_BYTES));
            // The guest is running again by now, so the patch must not take the last of the store.
            requireFree(patch.bytes() + MIN_FREE_BYTES);
            draft.finishMemory(
                    folder.baseMemory(), patch, state, platforms.vmm().memoryMode(), durable);
            HostFiles.deleteWithoutWaiting(patch.file(), room.extend());
            Platform platform = platforms.withCpuFeatures(machine.platform());
            Snapshot snapshot = draft.commit(folder.lineage(), machine.size(), platform, durable);
            undo.add(snapshot.id(), snapshots::delete);
            folder.rebase(snapshot);
            undo.dismiss();
            return snapshot;
        } catch (IOException e) {
            throw machine.vmmError("capture the VM", e);
        }
    }

    private static void beginMemory(Machine machine, SnapshotDraft draft) throws IOException {
        var mapped = new MappedMemory(machine.jail().pid());
        draft.beginMemory(machine.folder().baseMemory(), mapped.touched(MAX_WORKING_SET_BYTES));
    }

    private Optional<List<ByteRange>> pauseAndSave(Machine machine, SnapshotDraft draft, boolean trustDirtyLog)
            throws IOException {
        long pausedAt = System.nanoTime();
        Duration saving;
        Optional<List<ByteRange>> packed;
        try (var resumeAfter = new Undo()) {
            if (!machine.isPaused()) {
                resumeAfter.add(machine::resume);
                machine.pause();
            }
            long savingAt = System.nanoTime();
            packed = save(machine, trustDirtyLog);
            saving = Duration.ofNanos(System.nanoTime() - savingAt);
            draft.addDisk(machine.folder().disk(), false);
        }
        latestTiming = new Timing(Duration.ofNanos(System.nanoTime() - pausedAt), saving);
        return packed;
    }

    /** Captures only the disk of a running machine. Its filesystem is frozen while the disk is cloned. */
    public Snapshot captureDisk(Machine machine, boolean durable) {
        store.ensureFree(MIN_FREE_BYTES);
        try (SnapshotDraft draft = snapshots.draft()) {
            try (var _ = machine.guest().freeze(FREEZE_DEADLINE)) {
                DiskTrim.beforeFrozenCapture(machine);
                draft.addDisk(machine.folder().disk(), true);
            }
            return draft.commit(machine.folder().lineage(), machine.size(), machine.platform(), durable);
        } catch (IOException e) {
            throw FirepitException.couldNot("capture the disk", e);
        }
    }

    /**
     * Captures the disk of a running machine that is about to end. The machine is left paused with its filesystem
     * frozen, because whatever it wrote after the capture would be lost. {@code undo} lets it run again.
     */
    public Snapshot captureFinalDisk(Machine machine, Undo undo) {
        store.ensureFree(MIN_FREE_BYTES);
        try (SnapshotDraft draft = snapshots.draft()) {
            FrozenDisk frozen = undo.add(machine.guest().freeze(FREEZE_DEADLINE), FrozenDisk::close);
            // The freeze alone isn't enough: it ends with its connection, and stops no program that only computes.
            undo.add(machine::resume);
            machine.pause();
            frozen.requireConnected();
            DiskTrim.beforeFrozenCapture(machine);
            draft.addDisk(machine.folder().disk(), true);
            return draft.commit(machine.folder().lineage(), machine.size(), machine.platform(), true);
        } catch (IOException e) {
            throw FirepitException.couldNot("capture the disk", e);
        }
    }

    /** Captures a disk that nothing is writing to, as it is. */
    public Snapshot captureIdleDisk(Path disk, VmSize size, boolean durable) {
        store.ensureFree(MIN_FREE_BYTES);
        try (SnapshotDraft draft = snapshots.draft()) {
            draft.addDisk(disk, false);
            return draft.commit(List.of(), size.withDisk(Files.size(disk)), platforms.current(), durable);
        } catch (IOException e) {
            throw FirepitException.couldNot("capture the disk", e);
        }
    }

    /**
     * Copies an ext4 image into the store. {@code checkCancelled} is called regularly, and may throw to stop the copy.
     */
    public Snapshot importDisk(Path disk, Runnable checkCancelled) {
        try (SnapshotDraft draft = snapshots.draft()) {
            store.ensureFree(HostFiles.dataRanges(disk).stream()
                            .mapToLong(ByteRange::length)
                            .sum()
                    + MIN_FREE_BYTES);
            draft.copyDisk(disk, checkCancelled);
            return draft.commit(List.of(), VmSize.DEFAULT.withDisk(Files.size(disk)), platforms.current(), true);
        } catch (IOException e) {
            throw FirepitException.couldNot("store the disk", e);
        }
    }

    /** The worst case. The changed pages may be far fewer than all that the VM has written. */
    private static long maxBytesToCapture(Machine machine) throws IOException {
        int pid = machine.jail().pid();
        long memory = machine.size().memoryBytes();
        // Firecracker also saves the pages that the guest has given back since, as zeros.
        long written = Math.min(HostInfo.anonymousBytes(pid) + HostInfo.bytesBelowPeak(pid), memory);
        // The pages are stored twice for a moment: as the VMM's copy, and in the snapshot.
        return 2 * (machine.folder().isDirtyLogValid() ? written : memory) + MIN_FREE_BYTES;
    }

    /** The store has already grown for this capture's reservation, so it grows again only if that wasn't enough. */
    private void requireFree(long bytes) {
        if (store.freeBytes() < bytes) {
            store.ensureFree(bytes);
        }
    }

    /**
     * Saves the paused VM. If the saved copy has filled the store, it is deleted before the guest resumes, because the
     * guest would otherwise get I/O errors.
     */
    private Optional<List<ByteRange>> save(Machine machine, boolean trustDirtyLog) throws IOException {
        try (var undo = new Undo()) {
            undo.add(() -> removeSaved(machine));
            Optional<List<ByteRange>> packed = machine.vm().save(trustDirtyLog);
            requireFree(MIN_FREE_BYTES);
            undo.dismiss();
            return packed;
        }
    }

    private static MemoryPatch takePatch(Machine machine, Optional<List<ByteRange>> packed) throws IOException {
        Path file = moveOutOfJail(machine, JailFile.SAVED_MEMORY, machine.size().memoryBytes());
        return packed.isPresent() ? new MemoryPatch(file, packed.get(), true) : MemoryPatch.ofSparse(file);
    }

    /** Moves a file out of the jail, where the VMM could swap it for a link or a pipe, and only then checks it. */
    private static Path moveOutOfJail(Machine machine, JailFile file, long maxBytes) throws IOException {
        Path outside = pathOutsideJail(machine, file);
        Files.move(machine.jail().path(file), outside, StandardCopyOption.ATOMIC_MOVE);
        if (!Files.isRegularFile(outside, NOFOLLOW_LINKS) || Files.size(outside) > maxBytes) {
            throw new IOException("the VMM wrote a malformed " + file.fileName());
        }
        return outside;
    }

    private static void removeSaved(Machine machine) {
        for (var file : new JailFile[] {JailFile.SAVED_MEMORY, JailFile.SAVED_STATE}) {
            HostFiles.deleteEntry(machine.jail().path(file));
            HostFiles.deleteEntry(pathOutsideJail(machine, file));
        }
    }

    private static Path pathOutsideJail(Machine machine, JailFile file) {
        return machine.folder().path().resolve(file.fileName());
    }
}
