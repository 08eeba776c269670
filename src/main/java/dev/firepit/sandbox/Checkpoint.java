package dev.firepit.sandbox;

import static dev.firepit.base.catalog.DamagedRows.readOrElse;

import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.vm.vmm.VmSize;
import java.time.Instant;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A saved state of a sandbox.
 *
 * @param kept whether it stays until someone deletes it, which an automatic one does only once it is marked
 * @param ownBytes what deleting it would free; measured only when it is looked up, on a host that has a copy
 */
public record Checkpoint(
        String id,
        SandboxId sandbox,
        String lineage,
        @Nullable String parent,
        Kind kind,
        Origin origin,
        boolean kept,
        @Nullable String name,
        Map<String, String> labels,
        String template,
        VmSize size,
        Instant createdAt,
        String snapshot,
        @Nullable Long ownBytes) {
    public enum Kind {
        /** Memory and disk. */
        FULL,
        DISK;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Who took it. */
    public enum Origin {
        REQUEST,
        ROLLBACK,
        ROLLING;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public static Checkpoint of(CheckpointRow row, @Nullable Long ownBytes) {
        // A damaged row must not fail a whole listing. What it is taken for then makes nothing delete it.
        Origin origin = readOrElse(() -> Origin.valueOf(row.origin().toUpperCase(Locale.ROOT)), Origin.REQUEST);
        boolean kept = switch (row.retention()) {
            case KEPT -> true;
            case INDEPENDENT -> origin != Origin.ROLLING;
            case WITH_SANDBOX -> false;
        };
        return new Checkpoint(
                row.id(),
                new SandboxId(row.tenant(), row.sandbox()),
                row.lineage(),
                row.parent(),
                readOrElse(() -> Kind.valueOf(row.kind().toUpperCase(Locale.ROOT)), Kind.FULL),
                origin,
                kept,
                row.name(),
                readOrElse(() -> Collections.unmodifiableMap(new TreeMap<>(row.labels())), Map.of()),
                row.shape().template(),
                Sandbox.sizeOf(row.shape()),
                row.createdAt(),
                row.snapshot(),
                ownBytes);
    }
}
