package dev.firepit.sandbox;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.StoredJson;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.volume.MountRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a caller asks of a new sandbox. An absent value means the default. */
public record SandboxRequest(
        @Nullable String name,
        @Nullable String template,
        @Nullable String checkpoint,
        boolean fromDisk,
        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,
        Map<String, String> env,
        Map<String, String> labels,
        LifecyclePolicy policy,
        NetworkPolicy network,
        IngressConfig ingress,
        @Nullable Duration ttl,
        List<MountRequest> volumes) {
    public SandboxRequest {
        if (checkpoint != null && template != null) {
            throw FirepitException.invalid("checkpoint", "fixes the template; leave that out");
        }
        if (checkpoint == null && fromDisk) {
            throw FirepitException.invalid("fromDisk", "applies to a checkpoint; name one");
        }
        RequestLimits.size(cpus, memoryMib, diskMib, VmSize.DEFAULT);
        SandboxNames.check(name);
        RequestLimits.checkEnv(env);
        RequestLimits.checkLabels(labels);
        RequestLimits.checkTtl(ttl);
        MountRequest.requireApart(volumes, List.of());
        volumes = List.copyOf(volumes);
        env = Map.copyOf(env);
        labels = Map.copyOf(labels);
    }

    public String templateOrDefault() {
        return requireNonNullElse(template, TemplateService.BASE);
    }

    public VmSize size(VmSize defaults) {
        return RequestLimits.size(cpus, memoryMib, diskMib, defaults);
    }

    /** A hash that is equal for equivalent requests, to check a repeated idempotency key. */
    public String digest() {
        return HostFiles.sha256(StoredJson.bytes(List.of(
                templateOrDefault(),
                // A request without a name keeps the digest that earlier versions stored.
                name == null ? String.valueOf(checkpoint) : List.of(String.valueOf(checkpoint), name),
                fromDisk,
                sizeToDigest(),
                env,
                labels,
                policy,
                network,
                ingress,
                ttl + (volumes.isEmpty() ? "" : volumes.toString()))));
    }

    /** With a checkpoint, a value that is left out isn't the default. Digests that earlier versions stored still match. */
    private Object sizeToDigest() {
        return checkpoint == null || (cpus == null && memoryMib == null && diskMib == null)
                ? size(VmSize.DEFAULT)
                : "%s %s %s".formatted(cpus, memoryMib, diskMib);
    }
}
