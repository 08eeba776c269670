package dev.firepit.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Json;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a caller asks of a new sandbox. An absent value means the default. */
public record SandboxRequest(
        @Nullable String template,
        @Nullable String checkpoint,
        boolean fromDisk,
        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,
        Map<String, String> env,
        Map<String, String> labels,
        Policy policy,
        NetworkPolicy network,
        Ingress ingress,
        @Nullable Duration ttl) {
    public SandboxRequest {
        if (checkpoint != null && (template != null || cpus != null || memoryMib != null || diskMib != null)) {
            throw FirepitException.invalid("checkpoint", "fixes the template and the size; leave those out");
        }
        if (checkpoint == null && fromDisk) {
            throw FirepitException.invalid("fromDisk", "applies to a checkpoint; name one");
        }
        Limits.checkRange("cpus", cpus, Size.SMALLEST.cpus(), Size.LARGEST.cpus());
        Limits.checkRange("memoryMib", memoryMib, Size.SMALLEST.memoryMib(), Size.LARGEST.memoryMib());
        Limits.checkRange("diskMib", diskMib, Size.SMALLEST.diskMib(), Size.LARGEST.diskMib());
        Limits.checkEnv(env);
        Limits.checkLabels(labels);
        Limits.checkTtl(ttl);
        env = Map.copyOf(env);
        labels = Map.copyOf(labels);
    }

    String templateOrDefault() {
        return requireNonNullElse(template, Templates.BASE);
    }

    Size size() {
        return new Size(
                requireNonNullElse(cpus, Size.DEFAULT.cpus()),
                requireNonNullElse(memoryMib, Size.DEFAULT.memoryMib()),
                requireNonNullElse(diskMib, Size.DEFAULT.diskMib()));
    }

    /** The same for two requests that mean the same. */
    String digest() {
        return HostFiles.sha256(Json.bytes(List.of(
                templateOrDefault(),
                String.valueOf(checkpoint),
                fromDisk,
                size(),
                env,
                labels,
                policy,
                network,
                ingress,
                String.valueOf(ttl))));
    }
}
