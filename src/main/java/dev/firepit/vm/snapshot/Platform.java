package dev.firepit.vm.snapshot;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a VM runs on. Files are named by their SHA-256 in {@link ArtifactStore}.
 *
 * @param compatibility the VMM and CPU, which must be the same for memory to be restored
 * @param cpuFeatures what that CPU must also have, unless an earlier version made the snapshot. They are kept apart
 *     from {@code compatibility}, which that version compares with its own
 */
@RegisterForReflection
public record Platform(
        String vmm,
        String compatibility,
        @Nullable String cpuFeatures,
        String kernel,
        String initramfs,
        String tools,
        Map<String, String> programs) {
    public Platform withCpuFeatures(@Nullable String features) {
        return new Platform(vmm, compatibility, features, kernel, initramfs, tools, programs);
    }

    public List<String> artifacts() {
        return Stream.concat(Stream.of(kernel, initramfs, tools), programs.values().stream())
                .toList();
    }
}
