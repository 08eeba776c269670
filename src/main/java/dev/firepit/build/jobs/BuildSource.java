package dev.firepit.build.jobs;

import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.oci.ImageSource;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a template's disk is made from. */
public sealed interface BuildSource {
    /** A short description, shown in the list of builds. */
    String description();

    /** The names of the uploads that the build needs. */
    default List<String> uploads() {
        return List.of();
    }

    record Image(ImageSource.Remote remote) implements BuildSource {
        @Override
        public String description() {
            return remote.name();
        }
    }

    record Archive(String upload) implements BuildSource {
        @Override
        public String description() {
            return "an archive";
        }

        @Override
        public List<String> uploads() {
            return List.of(upload);
        }
    }

    /**
     * A Dockerfile, with its build context, arguments and secrets.
     *
     * @param context the name of the uploaded tar that COPY and ADD read
     * @param target the stage to build, in place of the last
     */
    record FromDockerfile(
            Dockerfile file,
            @Nullable String context,
            Map<String, String> args,
            @Nullable String target,
            BuildSecrets secrets)
            implements BuildSource {
        @Override
        public String description() {
            return "a Dockerfile";
        }

        @Override
        public List<String> uploads() {
            return Stream.ofNullable(context).toList();
        }
    }

    record FromCheckpoint(String id, boolean fromDisk) implements BuildSource {
        @Override
        public String description() {
            return "checkpoint " + id;
        }
    }

    /** Steps in the form that E2B's builder uses. They run as {@code user}, on top of a template or an image. */
    record Steps(String base, boolean onTemplate, List<BuildStep> steps) implements BuildSource {
        @Override
        public String description() {
            return "%d steps on %s".formatted(steps.size(), base);
        }

        @Override
        public List<String> uploads() {
            return steps.stream()
                    .flatMap(step -> step.action() instanceof BuildStep.CopyFiles copy
                            ? Stream.of(copy.upload())
                            : Stream.empty())
                    .distinct()
                    .toList();
        }
    }
}
