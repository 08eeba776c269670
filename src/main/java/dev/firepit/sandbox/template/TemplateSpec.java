package dev.firepit.sandbox.template;

import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import org.jspecify.annotations.Nullable;

/**
 * A built template's settings: everything except its disk. Its JSON is stored, and is part of the fingerprint.
 *
 * @param size the default size of its sandboxes
 * @param live whether its snapshot is a full checkpoint, whose memory can't be made again by a boot
 * @param salt a value that keeps this build from reusing the booted snapshot of an identical earlier build
 */
@RegisterForReflection
public record TemplateSpec(
        CommandDefaults defaults,
        VmSize size,
        StartCommand startup,
        boolean live,
        @Nullable String salt) {}
