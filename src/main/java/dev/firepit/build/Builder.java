package dev.firepit.build;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.oci.ImageSource;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.template.Blueprint;
import dev.firepit.template.Reference;
import dev.firepit.template.StartCommands;
import dev.firepit.template.Startup;
import dev.firepit.template.Template;
import dev.firepit.template.TemplateSnapshots;
import dev.firepit.template.Templates;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;

/** One build from its beginning to its end: the disk, then the snapshot that sandboxes start from, then the tags. */
@Singleton
final class Builder {
    private static final Duration SLOW_START = Duration.ofSeconds(5);

    private final Foundations foundations;
    private final Stages stages;
    private final Checkpoints checkpoints;
    private final Templates templates;
    private final TemplateSnapshots snapshots;
    private final StartCommands startCommands;
    private final Pools pools;
    private final Quotas quotas;

    Builder(
            Foundations foundations,
            Stages stages,
            Checkpoints checkpoints,
            Templates templates,
            TemplateSnapshots snapshots,
            StartCommands startCommands,
            Pools pools,
            Quotas quotas) {
        this.foundations = foundations;
        this.stages = stages;
        this.checkpoints = checkpoints;
        this.templates = templates;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.pools = pools;
        this.quotas = quotas;
    }

    void build(Job job) {
        Source source = job.request().source();
        Foundation made = switch (source) {
            case Source.Image(var remote) -> {
                job.log().step("FROM " + remote.name());
                yield foundations.ofImage(job, remote);
            }
            case Source.Archive(String upload) -> {
                job.log().step("FROM the archive");
                yield foundations.ofImage(
                        job, new ImageSource.Archive(job.folder().resolve(upload)));
            }
            case Source.FromDockerfile dockerfile -> new DockerfileRun(job, dockerfile, foundations, stages).build();
            case Source.Steps steps -> new StepsRun(job, steps, foundations, stages).build();
            case Source.FromCheckpoint checkpoint -> ofCheckpoint(job, checkpoint.id());
        };
        try (var disk = made.disk()) {
            boolean live = source instanceof Source.FromCheckpoint checkpoint
                    && !checkpoint.fromDisk()
                    && disk.openDisk().hasMemory();
            publish(job, made, live);
        }
    }

    private Foundation ofCheckpoint(Job job, String id) {
        try (var checkpoint = checkpoints.pin(job.tenant(), id)) {
            Size size = checkpoint.pin().openDisk().size();
            return new Foundation(checkpoint.pin().again(), checkpoint.defaults(), size, Startup.NONE);
        }
    }

    private void publish(Job job, Foundation made, boolean live) {
        Order order = job.order();
        var blueprint = new Blueprint(
                made.defaults(),
                order.size(made.size()),
                job.request().startup(made.startup()),
                live,
                job.request().noCache() ? job.id() : null);
        var template = Template.of(
                new Reference(job.tenant(), order.template(), order.tags().getFirst()),
                job.id(),
                made.disk().id(),
                blueprint);
        if (live) {
            made.disk().open();
            if (!blueprint.size().equals(made.size()) || !blueprint.startup().isEmpty()) {
                throw FirepitException.invalid(
                        "fromDisk",
                        "the checkpoint's memory fixes its size and processes; set this to boot its disk instead");
            }
        } else {
            job.part(Build.FINISH, blueprint.startup().isEmpty() ? "booting" : "booting and starting", () -> {
                try (var _ = quotas.claimForBuild(job.tenant(), template.size())) {
                    bootAndStart(job, template, made.disk().openDisk().disk());
                }
            });
        }
        job.check();
        job.log().flush();
        templates.publish(template, order.tags());
    }

    private void bootAndStart(Job job, Template template, Path disk) {
        Runnable ifCached = () -> job.log().info("cached");
        try (var booted =
                pools.inTurn(job.tenant(), () -> snapshots.prepare(template, disk, job.audience(), ifCached))) {
            if (template.startsPerSandbox()) {
                Duration taken = pools.inTurn(
                        job.tenant(), () -> startCommands.runTrial(booted.snapshot(), template, job.audience()));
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
