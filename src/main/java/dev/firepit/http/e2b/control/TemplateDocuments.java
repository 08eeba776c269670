package dev.firepit.http.e2b.control;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.firepit.build.jobs.Build;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.vmm.VmSize;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Templates and builds as E2B's clients read them. Nothing counts a template's uses, so those fields are empty. */
final class TemplateDocuments {
    private TemplateDocuments() {}

    @RegisterForReflection
    public record Identity(
            String templateID, @JsonProperty("public") boolean shared, List<String> names, List<String> aliases) {}

    @RegisterForReflection
    public record Size(int cpuCount, int memoryMB, int diskSizeMB, String envdVersion) {}

    @RegisterForReflection
    public record BuildSummary(
            @JsonUnwrapped Size size,
            String buildID,
            String status,
            Instant createdAt,
            Instant updatedAt,
            @Nullable Instant finishedAt) {}

    @RegisterForReflection
    public record TemplateSummary(
            @JsonUnwrapped Identity identity,
            @JsonUnwrapped Size size,
            String buildID,
            String buildStatus,
            int buildCount,
            @JsonProperty("isDefault") boolean builtIn,
            Instant createdAt,
            Instant updatedAt,
            int spawnCount,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            Instant lastSpawnedAt,

            @JsonInclude(JsonInclude.Include.ALWAYS) @Nullable
            String createdBy,

            @Nullable BuildSummary defaultBuild) {}

    static Identity identity(String name) {
        return new Identity(name, false, List.of(name), List.of(name));
    }

    static String status(Build build) {
        return build.failure() == null ? build.state().wireName() : "error";
    }

    /** {@code builds} must have the newest first. */
    static TemplateSummary template(String name, List<Build> builds, Optional<Template> defaultTag) {
        Instant created = builds.isEmpty() ? Instant.EPOCH : builds.getLast().createdAt();
        String buildId = defaultTag.map(Template::build).orElse(null);
        return new TemplateSummary(
                identity(name),
                size(defaultTag.map(Template::size).orElse(VmSize.DEFAULT)),
                BuildIds.toWire(buildId),
                builds.isEmpty() ? "ready" : status(builds.getFirst()),
                builds.size(),
                defaultTag.filter(Template::isBuiltIn).isPresent(),
                created,
                builds.isEmpty() ? created : changedAt(builds.getFirst()),
                0,
                null,
                null,
                builds.stream()
                        .filter(build -> build.id().equals(buildId))
                        .findFirst()
                        .map(TemplateDocuments::build)
                        .orElse(null));
    }

    static BuildSummary build(Build build) {
        return new BuildSummary(
                size(build.spec() == null ? VmSize.DEFAULT : build.spec().size()),
                BuildIds.toWire(build.id()),
                status(build),
                build.createdAt(),
                changedAt(build),
                build.finishedAt());
    }

    private static Instant changedAt(Build build) {
        return requireNonNullElse(build.finishedAt(), build.createdAt());
    }

    private static Size size(VmSize size) {
        return new Size(size.cpus(), size.memoryMib(), size.diskMib(), SandboxDocuments.ENVD_VERSION);
    }
}
