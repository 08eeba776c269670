package dev.firepit.build.jobs;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.vm.vmm.VmSize;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The name and tags that a build is published under, and its sandboxes' size. Any size left out is the base's.
 *
 * @param tags the tags that move to the build once it is ready
 * @param minDiskMib the smallest disk to use when {@code diskMib} is left out
 */
public record BuildTarget(
        TenantId tenant,
        String template,
        List<String> tags,
        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,
        int minDiskMib) {
    private static final int MAX_TAGS = 32;

    /** Validates a target. The name may end in {@code :tag}. If no tag is given at all, the default tag is used. */
    public static BuildTarget of(
            TenantId tenant,
            String name,
            List<String> tags,
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,
            @Nullable Integer diskMib) {
        TemplateReference reference = TemplateReference.parse(tenant, "template", name);
        TemplateService.refuseReserved(reference.name());
        if (tags.size() > MAX_TAGS) {
            throw FirepitException.invalid("tags", "there may be at most " + MAX_TAGS);
        }
        Stream<String> own = name.contains(":") || tags.isEmpty() ? Stream.of(reference.tag()) : Stream.empty();
        return new BuildTarget(
                tenant,
                reference.name(),
                Stream.concat(own, tags.stream())
                        .map(tag -> TemplateReference.newTag("tags", tag))
                        .distinct()
                        .toList(),
                cpus,
                memoryMib,
                diskMib,
                0);
    }

    public BuildTarget withDiskOfAtLeast(int mib) {
        return new BuildTarget(tenant, template, tags, cpus, memoryMib, diskMib, Math.min(mib, VmSize.MAX.diskMib()));
    }

    /** Like {@link #size}, but the disk is never smaller than the base's. */
    VmSize sizeWithoutShrinking(VmSize base) {
        VmSize size = size(base);
        return size.withDisk(Math.max(size.diskBytes(), base.diskBytes()));
    }

    VmSize size(VmSize defaults) {
        return RequestLimits.size(
                cpus,
                memoryMib,
                diskMib,
                new VmSize(defaults.cpus(), defaults.memoryMib(), Math.max(defaults.diskMib(), minDiskMib)));
    }
}
