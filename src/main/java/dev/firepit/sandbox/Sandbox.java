package dev.firepit.sandbox;

import static dev.firepit.base.error.ErrorCode.RECORD_DAMAGED;

import dev.firepit.base.catalog.DamagedRows;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxSpec;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Damaged;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.vmm.VmSize;
import java.time.Instant;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A sandbox as it was at one moment. */
public record Sandbox(
        SandboxId id,
        @Nullable String name,
        SandboxState state,
        String template,
        VmSize size,
        Map<String, String> env,
        CommandDefaults defaults,
        Map<String, String> labels,
        LifecyclePolicy policy,
        NetworkPolicy network,
        IngressConfig ingress,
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
            CommandDefaults defaults,
            Map<String, String> labels,
            LifecyclePolicy policy,
            NetworkPolicy network,
            IngressConfig ingress) {
        static Options of(SandboxRow row) {
            return new Options(
                    sorted(row.spec().env()),
                    CommandDefaults.ofColumn(row.spec().defaults()),
                    sorted(row.labels()),
                    LifecyclePolicy.ofColumn(row.policy()),
                    NetworkPolicy.ofColumn(row.network()),
                    IngressConfig.ofColumn(row.ingress()));
        }

        /** Safe defaults for a damaged row: no network, no open ports and no policy. */
        static Options ofDamaged(SandboxRow row) {
            Map<String, String> labels = DamagedRows.readOrElse(() -> sorted(row.labels()), Map.of());
            return new Options(
                    Map.of(),
                    CommandDefaults.OF_BASE,
                    labels,
                    LifecyclePolicy.NONE,
                    NetworkPolicy.NOTHING,
                    IngressConfig.PRIVATE);
        }

        private static Map<String, String> sorted(Map<String, String> map) {
            return Collections.unmodifiableMap(new TreeMap<>(map));
        }
    }

    /** Reads a sandbox in order to act on it. Fails if its row is damaged. */
    public static Sandbox of(SandboxRow row) {
        if (row.status() instanceof Damaged) {
            throw damaged(row, "the catalog holds an unknown state");
        }
        try {
            return of(row, Options.of(row), row.status().failure());
        } catch (FirepitException e) {
            throw damaged(row, e.getMessage());
        }
    }

    /** Reads a sandbox in order to show it. If its row is damaged, {@link #failure} says so. */
    public static Sandbox describe(SandboxRow row) {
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
                row.name(),
                SandboxState.of(row.status()),
                row.spec().template(),
                sizeOf(row.spec()),
                options.env,
                options.defaults,
                options.labels,
                options.policy,
                options.network,
                options.ingress,
                row.ancestry().lineage(),
                row.ancestry().checkpoint(),
                row.ancestry().forkedFrom(),
                row.createdAt(),
                row.expiresAt(),
                failure,
                row.status().notice(),
                row.ownership().host(),
                row.status().snapshot());
    }

    public static SandboxSpec withSize(SandboxSpec spec, VmSize size) {
        return spec.withSize(size.cpus(), size.memoryMib(), size.diskMib());
    }

    public static VmSize sizeOf(SandboxSpec spec) {
        return new VmSize(spec.cpus(), spec.memoryMib(), spec.diskMib());
    }
}
