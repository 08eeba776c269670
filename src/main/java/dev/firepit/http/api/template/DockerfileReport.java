package dev.firepit.http.api.template;

import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.dockerfile.Mount;
import dev.firepit.build.jobs.DockerfileCheck;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.TreeMap;
import org.eclipse.microprofile.openapi.annotations.media.Schema;

/** What a build of a Dockerfile would need, once a check has found nothing wrong with it. */
@RegisterForReflection
public record DockerfileReport(
        @Schema(required = true, description = "How many stages the target needs.")
        int stages,

        @Schema(required = true, description = "The templates and images that they use. They were not looked up.")
        List<String> bases,

        @Schema(required = true, description = "Whether a step reads the build's context.")
        boolean usesContext,

        @Schema(required = true) List<SecretUse> buildSecrets,

        @Schema(
                required = true,
                description = "The lines of steps that use a variable which only their base could set. The build checks"
                        + " those before its first step.")
        List<Integer> uncheckedLines) {

    @RegisterForReflection
    public record SecretUse(
            @Schema(required = true) String id,
            @Schema(required = true) boolean required) {}

    public static DockerfileReport of(BuildPlan plan) {
        var secrets = new TreeMap<String, Boolean>();
        plan.steps().flatMap(step -> step.mounts().stream()).forEach(mount -> {
            if (mount instanceof Mount.BuildSecret secret) {
                secrets.merge(secret.id(), secret.required(), Boolean::logicalOr);
            }
        });
        return new DockerfileReport(
                plan.stages().size(),
                plan.bases().stream().sorted().toList(),
                DockerfileCheck.usesContext(plan),
                secrets.entrySet().stream()
                        .map(secret -> new SecretUse(secret.getKey(), secret.getValue()))
                        .toList(),
                plan.steps()
                        .filter(step -> !step.isCertain()
                                && step.instruction().keyword().matches("RUN|COPY|ADD"))
                        .map(BuildPlan.Step::line)
                        .toList());
    }
}
