package dev.firepit.build.jobs;

import static java.util.Objects.requireNonNull;

import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.dockerfile.FileOrigin;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;

/** Builds a Dockerfile: it looks up the bases, plans and checks all the steps, and only then runs the first. */
final class DockerfileBuilder {
    private final BuildJob job;
    private final BuildSource.FromDockerfile source;
    private final BaseDiskResolver baseDisks;
    private final StageFactory stages;
    private final CacheMounts caches;

    DockerfileBuilder(
            BuildJob job,
            BuildSource.FromDockerfile source,
            BaseDiskResolver baseDisks,
            StageFactory stages,
            CacheMounts caches) {
        this.job = job;
        this.source = source;
        this.baseDisks = baseDisks;
        this.stages = stages;
        this.caches = caches;
    }

    BaseDisk build() {
        try (var inputs = new BuildInputs(job, source, baseDisks)) {
            BuildPlan plan = BuildPlan.of(source.file(), source.args(), source.target(), inputs);
            DockerfileCheck.requireInputs(plan, source.secrets(), job.request().network());
            plan.steps()
                    .forEach(step -> job.runOnBehalfOf(
                            step.line(), step.title(), () -> DockerfileCheck.requireSources(step, inputs::context)));
            plan.stages().forEach(stage -> inputs.addStage(stage.index(), build(stage, inputs)));
            return inputs.base(
                    new FileOrigin.EarlierStage(plan.stages().getLast().index()));
        }
    }

    /** A build has at most two VMs at once: the current stage's, and one that downloads for it. */
    private BaseDisk build(BuildPlan.PlannedStage planned, BuildInputs inputs) {
        var base = new AtomicReference<BaseDisk>();
        job.runStep(planned.from().line(), planned.from().title(), () -> base.set(inputs.base(planned.base())));
        try (Stage stage = stages.open(job, requireNonNull(base.get()));
                var downloads = new Downloader(job, baseDisks, stages)) {
            if (planned.base().equals(new FileOrigin.External(BaseDiskResolver.SCRATCH))) {
                job.runOnBehalfOf(
                        planned.from().line(),
                        planned.from().title(),
                        () -> stage.step(List.of("scratch"), BootLeftovers::mark));
            }
            var runner = new InstructionRunner(job, stage, inputs, downloads, caches, source.args());
            for (BuildPlan.Step step : planned.steps()) {
                job.runStep(step.line(), step.title(), () -> runner.apply(step));
            }
            return stage.result(planned.settings());
        }
    }
}
