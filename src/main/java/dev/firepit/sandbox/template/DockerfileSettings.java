package dev.firepit.sandbox.template;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;

/**
 * What a template or an image passes on only to a Dockerfile that starts from it.
 *
 * @param shell its SHELL, or empty for the default
 * @param onBuild the text of each instruction that its ONBUILDs hold
 */
@RegisterForReflection
public record DockerfileSettings(List<String> shell, List<String> onBuild) {
    public static final DockerfileSettings NONE = new DockerfileSettings(List.of(), List.of());

    public DockerfileSettings {
        shell = List.copyOf(shell);
        onBuild = List.copyOf(onBuild);
    }
}
