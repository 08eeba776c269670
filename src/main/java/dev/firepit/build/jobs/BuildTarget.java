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
 * What a build is to be called, and how large its sandboxes are. A size that is left out is that of its base.
 *
 * @param tags those that move to it once it is ready
 * @param leastDiskMib raises a disk size that is left out
 */
public record BuildTarget(
        TenantId tenant,
        String template,
        List<String> tags,
        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,
        int leastDiskMib) {
    private static final int MOST_TAGS = 32;

    /** The name may end in a tag. With none at all, the build gets the default one. */
    public static BuildTarget of(
            TenantId tenant,
            String name,
            List<String> tags,
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,
            @Nullable Integer diskMib) {
        TemplateReference reference = TemplateReference.parse(tenant, "template", name);
        TemplateService.refuseBuiltIn(reference.name());
        if (tags.size() > MOST_TAGS) {
            throw FirepitException.invalid("tags", "there may be at most " + MOST_TAGS);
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
        return new BuildTarget(
                tenant, template, tags, cpus, memoryMib, diskMib, Math.min(mib, VmSize.LARGEST.diskMib()));
    }

    VmSize size(VmSize usual) {
        return RequestLimits.size(
                cpus,
                memoryMib,
                diskMib,
                new VmSize(usual.cpus(), usual.memoryMib(), Math.max(usual.diskMib(), leastDiskMib)));
    }
}
