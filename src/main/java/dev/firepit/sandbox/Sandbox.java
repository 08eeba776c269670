package dev.firepit.sandbox;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.Shape;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.template.Defaults;
import dev.firepit.vmm.Size;
import java.time.Instant;
import java.util.Map;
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
    static Sandbox of(SandboxRow row) {
        return new Sandbox(
                SandboxId.of(row),
                SandboxState.of(row.status().state()),
                row.shape().template(),
                sizeOf(row.shape()),
                row.shape().env(),
                Defaults.ofColumn(row.shape().defaults()),
                row.labels(),
                Policy.ofColumn(row.policy()),
                NetworkPolicy.ofColumn(row.network()),
                Ingress.ofColumn(row.ingress()),
                row.descent().lineage(),
                row.descent().checkpoint(),
                row.descent().forkedFrom(),
                row.createdAt(),
                row.expiresAt(),
                row.status().failure(),
                row.status().notice(),
                row.tenure().host(),
                row.status().snapshot());
    }

    public static Size sizeOf(Shape shape) {
        return new Size(shape.cpus(), shape.memoryMib(), shape.diskMib());
    }
}
