package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.dockerfile.Instruction;
import dev.firepit.build.dockerfile.WordExpander;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Builds the stages of a Dockerfile that its target needs. */
final class DockerfileBuilder {
    private static final Map<String, String> PLATFORM = Map.of(
            "TARGETPLATFORM",
            "linux/amd64",
            "TARGETOS",
            "linux",
            "TARGETARCH",
            "amd64",
            "BUILDPLATFORM",
            "linux/amd64",
            "BUILDOS",
            "linux",
            "BUILDARCH",
            "amd64");

    private final BuildJob job;
    private final BuildSource.FromDockerfile source;
    private final Dockerfile file;
    private final BaseDiskResolver baseDisks;
    private final StageFactory stages;
    private final Map<String, String> globals = new HashMap<>(PLATFORM);
    private final Map<Integer, InstructionRunner> built = new HashMap<>();
    private final Map<String, Stage> externalStages = new HashMap<>();
    private final List<Stage> opened = new ArrayList<>();

    DockerfileBuilder(
            BuildJob job, BuildSource.FromDockerfile source, BaseDiskResolver baseDisks, StageFactory stages) {
        this.job = job;
        this.source = source;
        this.baseDisks = baseDisks;
        this.stages = stages;
        file = source.file();
    }

    BaseDisk build() {
        try (var closing = new Undo()) {
            closing.add(() -> opened.forEach(Stage::close));
            for (Instruction instruction : file.preamble()) {
                perform(
                        instruction,
                        () -> InstructionRunner.declare(file, instruction, source.args(), Map.of(), globals, globals));
            }
            int target = Optional.ofNullable(source.target())
                    .flatMap(file::stageNamed)
                    .orElse(file.stages().size() - 1);
            for (int index : neededBy(target)) {
                build(index);
            }
            return requireNonNull(built.get(target)).stage().result();
        }
    }

    /**
     * The indexes of the stages that the target needs, itself included, in order. A stage can need only earlier ones.
     */
    private Set<Integer> neededBy(int target) {
        var needed = new TreeSet<>(Set.of(target));
        for (Integer index = target; index != null; index = needed.lower(index)) {
            Dockerfile.Section section = file.stages().get(index);
            earlierStage(index, expand(section.from(), section.base())).ifPresent(needed::add);
            for (Instruction instruction : section.instructions()) {
                if (instruction.keyword().equals("COPY")
                        && instruction.flag("from").isPresent()) {
                    earlierStage(
                                    index,
                                    expand(instruction, instruction.flag("from").get()))
                            .ifPresent(needed::add);
                }
            }
        }
        return needed;
    }

    private Optional<Integer> earlierStage(int index, String name) {
        return (name.matches("\\d{1,4}") ? Optional.of(Integer.valueOf(name)) : file.stageNamed(name))
                .filter(found -> found < index);
    }

    private String expand(Instruction instruction, String word) {
        try {
            return new WordExpander(file.escape(), globals).expand(word);
        } catch (FirepitException e) {
            throw instruction.refuse(e.getMessage());
        }
    }

    private void build(int index) {
        Dockerfile.Section section = file.stages().get(index);
        perform(section.from(), () -> built.put(index, begin(index, section)));
        InstructionRunner run = requireNonNull(built.get(index));
        for (Instruction instruction : section.instructions()) {
            perform(instruction, () -> run.apply(instruction, () -> copySource(index, instruction)));
        }
        opened.forEach(Stage::stopVm);
    }

    private InstructionRunner begin(int index, Dockerfile.Section section) {
        String platform = section.from()
                .flag("platform")
                .map(text -> expand(section.from(), text))
                .orElse("linux/amd64");
        if (!platform.matches("(linux/)?(amd64|x86_64)(/v\\d)?")) {
            throw new FirepitException(
                    BUILD_FAILED, "the platform '%s' can't run here; use linux/amd64".formatted(platform));
        }
        String base = expand(section.from(), section.base());
        Optional<InstructionRunner> parent = earlierStage(index, base).map(built::get);
        Stage stage = open(parent.map(run -> run.stage().result()).orElseGet(() -> baseDisks.named(job, base)));
        return new InstructionRunner(file, stage, source.args(), globals, parent);
    }

    private CopySource copySource(int index, Instruction instruction) {
        if (instruction.flag("from").isEmpty()) {
            if (source.context() == null) {
                throw new FirepitException(BUILD_FAILED, "the build has no files to copy; upload them as its context");
            }
            return ContextFiles.of(job, source.context(), false);
        }
        String name = expand(instruction, instruction.flag("from").get());
        if (earlierStage(index, name).isEmpty()
                && earlierStage(Integer.MAX_VALUE, name).isPresent()) {
            throw new FirepitException(BUILD_FAILED, "'%s' isn't an earlier stage".formatted(name));
        }
        Stage from = earlierStage(index, name)
                .map(built::get)
                .map(InstructionRunner::stage)
                .orElseGet(() -> externalStages.computeIfAbsent(name, _ -> open(baseDisks.named(job, name))));
        // Stop the other stages' VMs, so that a build never has more than two.
        Stage current = requireNonNull(built.get(index)).stage();
        opened.stream()
                .filter(other -> !other.equals(from) && !other.equals(current))
                .forEach(Stage::stopVm);
        return new StageFiles(from);
    }

    private Stage open(BaseDisk base) {
        opened.add(stages.open(job, base));
        return opened.getLast();
    }

    private void perform(Instruction instruction, Runnable work) {
        job.runStep(instruction.line(), "line %d, %s".formatted(instruction.line(), instruction.summary()), work);
    }
}
