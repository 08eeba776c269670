package dev.firepit.snapshot;

import dev.firepit.vmm.Size;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's {@code manifest.json}.
 *
 * @param parent the snapshot that the VM came from or was last captured to; it may be gone
 * @param diskFrozen whether the filesystem was frozen, so that a boot from the disk loses no write
 * @param memory absent from a snapshot of the disk alone
 */
@RegisterForReflection
public record Manifest(
        int format,
        @Nullable String parent,
        Size size,
        Platform platform,
        boolean diskFrozen,
        @Nullable Memory memory) {
    public static final int FORMAT = 1;

    /** {@code changedBytes} differ from the parent's memory; the file {@code changes.bin} says where. */
    @RegisterForReflection
    public record Memory(String stateSha256, long changedBytes) {}
}
