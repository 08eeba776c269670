package dev.firepit.vm.machine;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.vm.vmm.firecracker.Firecracker;
import dev.firepit.vm.vmm.qemu.Qemu;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A machine's files outside its jail, which outlive the server that made them. */
final class MachineFolder {
    /** The content of {@code machine.json}, which a later server needs to adopt the VM. */
    @RegisterForReflection
    record Metadata(VmSize size, Platform platform, int uid) {
        Metadata {
            requireNonNull(size, "it has no size");
            requireNonNull(platform.programs(), "it has no programs");
            if (!List.of(Firecracker.NAME, Qemu.NAME).contains(platform.vmm())) {
                throw new IllegalArgumentException("it names no VMM");
            }
        }
    }

    /**
     * If a disk is synced in the transaction that linked it into its jail, btrfs logs the files beside it too, such as the
     * template's memory. Until the next commit, every new link to such a file then walks all of its other links, under
     * the file's lock. With more folders than this, that would cost more than committing the transaction first.
     */
    private static final int MAX_FOLDERS_WITHOUT_COMMIT = 64;

    /** btrfs can miss a request that comes just as a commit ends, and then leaves it for up to 30 seconds. */
    private static final long MAX_COMMIT_WAIT_MILLIS = 100;

    private final Path path;
    private volatile @Nullable CompletableFuture<Void> persisting;

    MachineFolder(Path path) {
        this.path = path;
    }

    Path path() {
        return path;
    }

    void writeDescription(Metadata description) throws IOException {
        Files.write(path.resolve("machine.json"), StoredJson.bytes(description));
    }

    Metadata description() throws IOException {
        Path file = path.resolve("machine.json");
        try {
            return StoredJson.read(file, Metadata.class);
        } catch (JsonProcessingException e) {
            throw new IOException(file + " is damaged", e);
        }
    }

    /**
     * Starts the sync in the background, so that {@link #persist} only has to wait for it.
     *
     * @param vmFolders how many machines have a folder in the store
     */
    void startPersist(int vmFolders) {
        // On a virtual thread, the sync would block one of the few carrier threads.
        Executor threads = Thread.ofPlatform().daemon()::start;
        CompletableFuture<Void> committed = vmFolders > MAX_FOLDERS_WITHOUT_COMMIT
                ? CompletableFuture.runAsync(this::commit, threads)
                        .orTimeout(MAX_COMMIT_WAIT_MILLIS, TimeUnit.MILLISECONDS)
                : CompletableFuture.completedFuture(null);
        // The commit only saves time, so the sync follows whether or not it worked.
        persisting = committed.exceptionally(_ -> null).thenRunAsync(this::sync, threads);
    }

    /** Syncs the files that a boot from this disk needs, so that they survive a loss of power. */
    void persist() {
        CompletableFuture<Void> begun = persisting;
        if (begun == null) {
            sync();
            return;
        }
        try {
            begun.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private void commit() {
        try {
            HostFiles.commitTransaction(path);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void sync() {
        try {
            HostFiles.sync(disk());
            HostFiles.sync(path.resolve("machine.json"));
        } catch (IOException e) {
            throw FirepitException.couldNot("sync a VM's disk", e);
        }
    }

    /** The root drive. The jail has another link to it. */
    Path disk() {
        return path.resolve("disk.img");
    }

    /** A link to the spare drive, which only a machine that uses a {@link SpareDrive} has. */
    Path spareDrive() {
        return path.resolve("spare-drive.img");
    }

    /** A link to the memory that the next capture builds on, which stays even if its snapshot is deleted. */
    Path baseMemory() {
        return path.resolve("base-memory.img");
    }

    /** The ancestors of the next capture. */
    List<String> lineage() throws IOException {
        Path file = path.resolve("base-snapshot");
        return Files.exists(file) ? Files.readAllLines(file) : List.of();
    }

    /** Records that the VM's memory equals this snapshot's image, except for the pages in its dirty log. */
    void rebase(Snapshot snapshot) throws IOException {
        if (Files.exists(baseMemory())) {
            Files.createLink(nextMemory(), snapshot.memory());
            finishRebase();
        } else {
            // A rename in a folder that was just synced puts the file into btrfs's log. Every later link to it would
            // then log all of its other links, and a template's memory has two for each sandbox.
            Files.createLink(baseMemory(), snapshot.memory());
        }
        // Files are deleted and made again instead of overwritten, because btrfs flushes a file that replaces another
        // at once.
        Files.deleteIfExists(path.resolve("base-snapshot"));
        Files.write(path.resolve("base-snapshot"), snapshot.lineage());
        markDirtyLogValid();
    }

    /** Completes a rebase, including one that was interrupted because a server died. */
    void finishRebase() throws IOException {
        if (Files.exists(nextMemory())) {
            if (Files.exists(baseMemory())) {
                HostFiles.deleteWithoutWaiting(baseMemory());
            }
            Files.move(nextMemory(), baseMemory(), StandardCopyOption.ATOMIC_MOVE);
        }
    }

    private Path nextMemory() {
        return path.resolve("next-memory.img");
    }

    boolean isDirtyLogValid() {
        return Files.exists(dirtyLogMarker());
    }

    void markDirtyLogValid() throws IOException {
        Files.write(dirtyLogMarker(), new byte[0]);
    }

    /**
     * Marks the dirty log as invalid until the next {@link #rebase}, because a save empties it. Returns whether it was
     * valid.
     */
    boolean invalidateDirtyLog() throws IOException {
        return Files.deleteIfExists(dirtyLogMarker());
    }

    private Path dirtyLogMarker() {
        return path.resolve("dirty-log-valid");
    }
}
