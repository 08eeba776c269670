package dev.firepit.build;

import dev.firepit.error.FirepitException;
import dev.firepit.oci.ImageSource;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Checkpoints;
import dev.firepit.template.Blueprint;
import dev.firepit.template.Reference;
import dev.firepit.template.Startup;
import dev.firepit.template.Template;
import dev.firepit.template.TemplateSnapshots;
import dev.firepit.template.Templates;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;

/** One build from its beginning to its end: the disk, then the snapshot that sandboxes start from, then the tags. */
@Singleton
final class Builder {
    private final Foundations foundations;
    private final Stages stages;
    private final Checkpoints checkpoints;
    private final Templates templates;
    private final TemplateSnapshots snapshots;
    private final Pools pools;
    private final Quotas quotas;

    Builder(
            Foundations foundations,
            Stages stages,
            Checkpoints checkpoints,
            Templates templates,
            TemplateSnapshots snapshots,
            Pools pools,
            Quotas quotas) {
        this.foundations = foundations;
        this.stages = stages;
        this.checkpoints = checkpoints;
        this.templates = templates;
        this.snapshots = snapshots;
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
                    if (pools.inTurn(
                            job.tenant(),
                            () -> snapshots.prepare(
                                    template, made.disk().openDisk().disk(), job.audience()))) {
                        job.log().info("cached");
                    }
                }
            });
        }
        job.check();
        job.log().flush();
        templates.publish(template, order.tags());
    }
}
