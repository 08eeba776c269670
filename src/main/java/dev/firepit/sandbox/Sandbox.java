package dev.firepit.sandbox;

import static dev.firepit.error.ErrorCode.RECORD_DAMAGED;

import dev.firepit.catalog.DamagedRows;
import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.Shape;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import dev.firepit.template.Defaults;
import dev.firepit.vmm.Size;
import java.time.Instant;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A sandbox as it was at one moment. */
public record Sandbox(
        SandboxId id,
        SandboxState state,
        String template,
        Size size,
        Map<String, String> env,
        Defaults defaults,
        Map<String, String> labels,
        Policy policy,
        NetworkPolicy network,
        Ingress ingress,
        String lineage,
        @Nullable String checkpoint,
        @Nullable String forkedFrom,
        Instant createdAt,
        @Nullable Instant expiresAt,
        @Nullable String failure,
        @Nullable String notice,
        String host,
        @Nullable String snapshot) {
    /** The columns that hold JSON. */
    private record Options(
            Map<String, String> env,
            Defaults defaults,
            Map<String, String> labels,
            Policy policy,
            NetworkPolicy network,
            Ingress ingress) {
        static Options of(SandboxRow row) {
            return new Options(
                    sorted(row.shape().env()),
                    Defaults.ofColumn(row.shape().defaults()),
                    sorted(row.labels()),
                    Policy.ofColumn(row.policy()),
                    NetworkPolicy.ofColumn(row.network()),
                    Ingress.ofColumn(row.ingress()));
        }

        /** These grant nothing that the row itself may not grant. */
        static Options ofDamaged(SandboxRow row) {
            Map<String, String> labels = DamagedRows.readOrElse(() -> sorted(row.labels()), Map.of());
            return new Options(Map.of(), Defaults.OF_BASE, labels, Policy.NONE, NetworkPolicy.NOTHING, Ingress.PRIVATE);
        }

        private static Map<String, String> sorted(Map<String, String> map) {
            return Collections.unmodifiableMap(new TreeMap<>(map));
        }
    }

    /** For acting on a sandbox. Fails if its row is damaged. */
    static Sandbox of(SandboxRow row) {
        String state = row.status().state();
        if (!SandboxState.of(state).wireName().equals(state)) {
            throw damaged(row, "the catalog holds an unknown state");
        }
        try {
            return of(row, Options.of(row), row.status().failure());
        } catch (FirepitException e) {
            throw damaged(row, e.getMessage());
        }
    }

    /** For showing a sandbox. If its row is damaged, {@link #failure} says so. */
    static Sandbox describe(SandboxRow row) {
        try {
            return of(row);
        } catch (FirepitException damage) {
            return of(row, Options.ofDamaged(row), damage.getMessage());
        }
    }

    private static FirepitException damaged(SandboxRow row, @Nullable String reason) {
        return new FirepitException(
                RECORD_DAMAGED,
                "the record of sandbox %s is damaged: %s; delete the sandbox, or restore the data folder from a backup"
                        .formatted(row.id(), reason));
    }

    private static Sandbox of(SandboxRow row, Options options, @Nullable String failure) {
        return new Sandbox(
                SandboxId.of(row),
                SandboxState.of(row.status().state()),
                row.shape().template(),
                sizeOf(row.shape()),
                options.env,
                options.defaults,
                options.labels,
                options.policy,
                options.network,
                options.ingress,
                row.descent().lineage(),
                row.descent().checkpoint(),
                row.descent().forkedFrom(),
                row.createdAt(),
                row.expiresAt(),
                failure,
                row.status().notice(),
                row.tenure().host(),
                row.status().snapshot());
    }

    public static Size sizeOf(Shape shape) {
        return new Size(shape.cpus(), shape.memoryMib(), shape.diskMib());
    }
}
