package dev.firepit.sandbox;

import static dev.firepit.base.catalog.DamagedRows.readOrElse;

import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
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

    /** What caused the checkpoint to be taken. */
    public enum Origin {
        REQUEST,
        ROLLBACK,
        ROLLING;

        public String wireName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public static FirepitException notFound(String id) {
        return new FirepitException(
                ErrorCode.CHECKPOINT_NOT_FOUND,
                "there is no checkpoint '%s'; `%s` lists those that exist"
                        .formatted(id, Hint.command("checkpoint ls")));
    }

    public static Checkpoint of(CheckpointRow row, @Nullable Long ownBytes) {
        // A damaged row must not fail a whole listing. The fallback values keep it from automatic deletion.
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
                row.spec().template(),
                Sandbox.sizeOf(row.spec()),
                row.createdAt(),
                row.snapshot(),
                ownBytes);
    }
}
