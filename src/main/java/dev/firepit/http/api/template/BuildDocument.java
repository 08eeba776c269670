package dev.firepit.http.api.template;

import dev.firepit.build.jobs.Build;
import dev.firepit.tenant.Caller;
import io.quarkus.runtime.annotations.RegisterForReflection;
import java.time.Instant;
import org.eclipse.microprofile.openapi.annotations.media.Schema;
import org.jspecify.annotations.Nullable;

/** A template's build as the API shows it. */
@Schema(
        name = "Build",
        requiredProperties = {"id", "template", "state", "source", "createdAt"})
@RegisterForReflection
public record BuildDocument(
        String id,
        String template,

        @Schema(description = "waiting, building, ready, failed or cancelled.")
        String state,

        @Schema(description = "In words.") String source,
        @Schema(description = "Once it is ready.") @Nullable BlueprintDocument blueprint,

        @Schema(description = "Why it isn't ready: for a step, its line and last output.") @Nullable
        String failure,

        Instant createdAt,
        @Nullable Instant finishedAt) {

    @Schema(
            name = "BuildLine",
            requiredProperties = {"number", "time", "kind", "text"})
    @RegisterForReflection
    public record Line(
            int number,
            Instant time,

            @Schema(description = "step, info or output; expect more.")
            String kind,

            String text) {
        static Line of(Build.Line line) {
            return new Line(line.number(), line.time(), line.kind(), line.text());
        }
    }

    static BuildDocument of(Build build, Caller caller) {
        return new BuildDocument(
                build.id(),
                build.template(),
                build.state().wireName(),
                build.source(),
                build.spec() == null ? null : BlueprintDocument.of(build.spec(), caller),
                build.failure(),
                build.createdAt(),
                build.finishedAt());
    }
}
