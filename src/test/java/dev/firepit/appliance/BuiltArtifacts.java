package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** What {@code scripts/lib/appliance.sh} has built. */
final class BuiltArtifacts {
    private BuiltArtifacts() {}

    static Path path(String name) {
        Path part = Path.of(System.getenv("FIREPIT_TEST_APPLIANCE"), name);
        assertThat(part).as("a part that scripts/test --appliance builds").exists();
        return part;
    }

    /** Empty if the images are for emulation only. */
    static Optional<String> firecracker() {
        return Optional.ofNullable(System.getenv("FIREPIT_FIRECRACKER_DIR")).filter(folder -> !folder.isEmpty());
    }

    /** Settings that save an emulated host some work, without their {@code firepit.} prefix. */
    static Map<String, String> settings() {
        return Map.of("firecracker.kernel-arguments", "norandmaps mitigations=off", "pool.min", "0", "pool.max", "0");
    }

    static String settingsText() {
        return settings().entrySet().stream()
                .map(setting -> "firepit.%s=%s\n".formatted(setting.getKey(), setting.getValue()))
                .collect(Collectors.joining());
    }
}
