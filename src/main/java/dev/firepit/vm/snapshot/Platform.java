package dev.firepit.vm.snapshot;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * What a VM runs on. Files are named by their SHA-256 in {@link ArtifactStore}.
 *
 * @param compatibility the VMM and CPU, which must be the same for memory to be restored
 */
@RegisterForReflection
public record Platform(
        String vmm, String compatibility, String kernel, String initramfs, String tools, Map<String, String> programs) {
    public List<String> artifacts() {
        return Stream.concat(Stream.of(kernel, initramfs, tools), programs.values().stream())
                .toList();
    }
}
