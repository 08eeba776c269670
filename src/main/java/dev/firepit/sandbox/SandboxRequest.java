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
        Limits.size(cpus, memoryMib, diskMib, Size.DEFAULT);
        Limits.checkEnv(env);
        Limits.checkLabels(labels);
        Limits.checkTtl(ttl);
        env = Map.copyOf(env);
        labels = Map.copyOf(labels);
    }

    String templateOrDefault() {
        return requireNonNullElse(template, Templates.BASE);
    }

    Size size(Size usual) {
        return Limits.size(cpus, memoryMib, diskMib, usual);
    }

    /** The same for two requests that mean the same. */
    String digest() {
        return HostFiles.sha256(Json.bytes(List.of(
                templateOrDefault(),
                String.valueOf(checkpoint),
                fromDisk,
                size(Size.DEFAULT),
                env,
                labels,
                policy,
                network,
                ingress,
                String.valueOf(ttl))));
    }
}
