package dev.firepit.vm.snapshot;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's {@code manifest.json}.
 *
 * @param ancestors its parent, which the VM came from or was last captured to, the few before that, and the first of
 *     them all; any may be gone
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

    /** {@code changedBytes} differ from the parent's memory; the file {@code changes.bin} says where. */
    @RegisterForReflection
    public record Memory(String stateSha256, long changedBytes) {}
}
