package dev.firepit.vm.snapshot;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's {@code manifest.json}.
 *
 * @param ancestors newest first: its parent (the snapshot that the VM was restored from or last captured to), a few
 *     earlier ones, and the oldest. Any of them may have been deleted
 * @param diskFrozen whether the filesystem was frozen, so that a boot from the disk loses no write
 * @param memory absent from a snapshot of the disk alone
 */
@RegisterForReflection
public record SnapshotManifest(
        int format,
        List<String> ancestors,
        VmSize size,
        Platform platform,
        boolean diskFrozen,
        @Nullable Memory memory) {
    public static final int FORMAT = 1;

    public SnapshotManifest {
        ancestors = List.copyOf(requireNonNullElse(ancestors, List.of()));
    }

    /**
     * Describes the memory. {@code changedBytes} is how much differs from the parent's memory, and the file
     * {@code changes.bin} says where.
     */
    @RegisterForReflection
    public record Memory(String stateSha256, long changedBytes) {}
}
