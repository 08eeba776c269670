package dev.firepit.build.dockerfile;

import dev.firepit.sandbox.template.DockerfileSettings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All that a build of a Dockerfile will do, worked out before its first step. Making a plan refuses what can't be done.
 *
 * @param stages those that the target needs, in order, with the target last
 * @param bases the templates and images that they start from, copy from or mount
 */
public record BuildPlan(List<PlannedStage> stages, List<String> bases) {
    /** What a stage takes over from a template or an image, as far as it affects the reading of instructions. */
    public record BaseConfig(Map<String, String> env, String workdir, DockerfileSettings settings) {
        public static final BaseConfig EMPTY = new BaseConfig(Map.of(), "/", DockerfileSettings.NONE);
    }

    /** Looks up the templates and images that a Dockerfile names. */
    public interface Bases {
        /** Called once for each name, with the first step that uses it. Returns nothing if it can't tell. */
        Optional<BaseConfig> lookUp(String name, String title, int line);
    }

    /** {@code settings} are those that the stage passes on to a build that is based on it. */
    public record PlannedStage(int index, Step from, FileOrigin base, List<Step> steps, DockerfileSettings settings) {}

    /**
     * One instruction and what it does.
     *
     * @param isTrigger whether it comes from an ONBUILD of the stage's base. Then it has the line of the stage's FROM
     * @param isCertain false if it uses a variable that only an unknown base could set. Then the action is
     *     a guess
     */
    public record Step(Instruction instruction, boolean isTrigger, boolean isCertain, PlannedAction action) {
        public int line() {
            return instruction.line();
        }

        public String title() {
            return instruction.title(isTrigger);
        }

        public List<Mount> mounts() {
            return action instanceof PlannedAction.Run run ? run.mounts() : List.of();
        }

        public List<PlannedAction.Source> sources() {
            return action instanceof PlannedAction.Copy copy ? copy.sources() : List.of();
        }
    }

    /** {@code target} names the stage to build, or is null for the last. */
    public static BuildPlan of(Dockerfile file, Map<String, String> args, @Nullable String target, Bases bases) {
        return new BuildPlanner(file, args, bases).plan(target);
    }

    public Stream<Step> steps() {
        return stages.stream().flatMap(stage -> stage.steps.stream());
    }
}
