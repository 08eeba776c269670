package dev.firepit.build;

import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.sandbox.Limits;
import dev.firepit.template.Reference;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a build is to be called, and how large its sandboxes are. A size that is left out is that of its base.
 *
 * @param tags those that move to it once it is ready
 * @param leastDiskMib raises a disk size that is left out
 */
public record Order(
        TenantId tenant,
        String template,
        List<String> tags,
        @Nullable Integer cpus,
        @Nullable Integer memoryMib,
        @Nullable Integer diskMib,
        int leastDiskMib) {
    private static final int MOST_TAGS = 32;

    /** The name may end in a tag. With none at all, the build gets the default one. */
    public static Order of(
            TenantId tenant,
            String name,
            List<String> tags,
            @Nullable Integer cpus,
            @Nullable Integer memoryMib,
            @Nullable Integer diskMib) {
        Reference reference = Reference.parse(tenant, "template", name);
        Templates.refuseBuiltIn(reference.name());
        if (tags.size() > MOST_TAGS) {
            throw FirepitException.invalid("tags", "there may be at most " + MOST_TAGS);
        }
        Stream<String> own = name.contains(":") || tags.isEmpty() ? Stream.of(reference.tag()) : Stream.empty();
        return new Order(
                tenant,
                reference.name(),
                Stream.concat(own, tags.stream())
                        .map(tag -> Reference.newTag("tags", tag))
                        .distinct()
                        .toList(),
                cpus,
                memoryMib,
                diskMib,
                0);
    }

    public Order withDiskOfAtLeast(int mib) {
        return new Order(tenant, template, tags, cpus, memoryMib, diskMib, Math.min(mib, Size.LARGEST.diskMib()));
    }

    Size size(Size usual) {
        return Limits.size(
                cpus,
                memoryMib,
                diskMib,
                new Size(usual.cpus(), usual.memoryMib(), Math.max(usual.diskMib(), leastDiskMib)));
    }
}
