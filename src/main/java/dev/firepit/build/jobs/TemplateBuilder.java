package dev.firepit.build.jobs;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.sandbox.lifecycle.CheckpointPins;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.StartCommand;
import dev.firepit.sandbox.template.StartCommandRunner;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.sandbox.template.TemplateSpec;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;

/** Runs one build: it makes the disk, then the snapshot that sandboxes start from, and then moves the tags. */
@Singleton
final class TemplateBuilder {
    private static final Duration SLOW_START = Duration.ofSeconds(5);

    private final BaseDiskResolver baseDisks;
    private final StageFactory stages;
    private final CheckpointPins checkpoints;
    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final StartCommandRunner startCommands;
    private final PoolService pools;
    private final QuotaService quotas;

    TemplateBuilder(
            BaseDiskResolver baseDisks,
            StageFactory stages,
            CheckpointPins checkpoints,
            TemplateService templates,
            TemplateSnapshots snapshots,
            StartCommandRunner startCommands,
            PoolService pools,
            QuotaService quotas) {
        this.baseDisks = baseDisks;
        this.stages = stages;
        this.checkpoints = checkpoints;
        this.templates = templates;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.pools = pools;
        this.quotas = quotas;
    }

    void build(BuildJob job) {
        BuildSource source = job.request().source();
        BaseDisk made = switch (source) {
            case BuildSource.Image(var remote) -> {
                job.log().step("FROM " + remote.name());
                yield baseDisks.ofImage(job, remote);
            }
            case BuildSource.Archive(String upload) -> {
                job.log().step("FROM the archive");
                yield baseDisks.ofImage(
                        job, new ImageSource.Archive(job.folder().resolve(upload)));
            }
            case BuildSource.FromDockerfile dockerfile ->
                new DockerfileBuilder(job, dockerfile, baseDisks, stages).build();
            case BuildSource.Steps steps -> new StepsBuilder(job, steps, baseDisks, stages).build();
            case BuildSource.FromCheckpoint checkpoint -> ofCheckpoint(job, checkpoint.id());
        };
        try (var disk = made.disk()) {
            boolean live = source instanceof BuildSource.FromCheckpoint checkpoint
                    && !checkpoint.fromDisk()
                    && disk.openDisk().hasMemory();
            publish(job, made, live);
        }
    }

    private BaseDisk ofCheckpoint(BuildJob job, String id) {
        try (var checkpoint = checkpoints.pin(job.tenant(), id)) {
            VmSize size = checkpoint.pin().openDisk().size();
            return new BaseDisk(checkpoint.pin().duplicate(), checkpoint.defaults(), size, StartCommand.NONE);
        }
    }

    private void publish(BuildJob job, BaseDisk made, boolean live) {
        BuildTarget target = job.target();
        var spec = new TemplateSpec(
                made.defaults(),
                target.size(made.size()),
                job.request().startCommand(made.startCommand()),
                live,
                job.request().noCache() ? job.id() : null);
        var template = Template.of(
                new TemplateReference(
                        job.tenant(), target.template(), target.tags().getFirst()),
                job.id(),
                made.disk().id(),
                spec);
        if (live) {
            made.disk().open();
            if (!spec.size().equals(made.size()) || !spec.startup().isEmpty()) {
                throw FirepitException.invalid(
                        "fromDisk",
                        "the checkpoint's memory fixes its size and processes; set this to boot its disk instead");
            }
        } else {
            job.runStep(Build.FINISH, spec.startup().isEmpty() ? "booting" : "booting and starting", () -> {
                try (var _ = quotas.claimForBuild(job.tenant(), template.size())) {
                    bootAndStart(job, template, made.disk().openDisk().disk());
                }
            });
        }
        job.throwIfStopped();
        job.log().flush();
        templates.publish(template, target.tags());
    }

    private void bootAndStart(BuildJob job, Template template, Path disk) {
        Runnable ifCached = () -> job.log().info("cached");
        try (var booted =
                pools.startQueued(job.tenant(), () -> snapshots.prepare(template, disk, job.listener(), ifCached))) {
            if (template.startsPerSandbox()) {
                Duration taken = pools.startQueued(
                        job.tenant(), () -> startCommands.runTrial(booted.snapshot(), template, job.listener()));
                if (taken.compareTo(SLOW_START) >= 0) {
                    job.log().info(slowStartNotice(template, taken));
                }
            }
        }
    }

    private static String slowStartNotice(Template template, Duration taken) {
        return ("the start command took %d seconds to be ready, and it runs for each sandbox, so a create that finds no"
                        + " warm VM waits as long; keep more warm with `%s`, or build with startOnce (--start-once) if"
                        + " its sandboxes may share the process's memory and random state")
                .formatted(taken.toSeconds(), Hint.command("template pool " + template.reference() + " --min N"));
    }
}
