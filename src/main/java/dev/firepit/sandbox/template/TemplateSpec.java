package dev.firepit.sandbox.template;

import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * All that a ready build holds but its disk.
 *
 * @param size the one that its sandboxes get unless they ask
 * @param live whether its snapshot is a full checkpoint, whose memory is the template's and can't be made again
 * @param salt keeps a build from sharing the memory image of an earlier one that is the same
 */
@RegisterForReflection
public record TemplateSpec(
        CommandDefaults defaults,
        VmSize size,
        StartCommand startup,
        boolean live,
        @Nullable String salt) {}
