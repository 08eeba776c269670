package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static dev.firepit.base.error.ErrorCode.GUEST_FAULT;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.build.oci.ImageSource;
import dev.firepit.sandbox.lifecycle.CheckpointPins;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.DockerfileSettings;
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
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Runs one build: it makes the disk, then the snapshot that sandboxes start from, and then moves the tags. */
@Singleton
final class TemplateBuilder {
    private static final Duration SLOW_START = Duration.ofSeconds(5);

    private final BaseDiskResolver baseDisks;
    private final StageFactory stages;
    private final CacheMounts caches;
    private final CheckpointPins checkpoints;
    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final StartCommandRunner startCommands;
    private final PoolService pools;
    private final QuotaService quotas;

    TemplateBuilder(
            BaseDiskResolver baseDisks,
            StageFactory stages,
            CacheMounts caches,
            CheckpointPins checkpoints,
            TemplateService templates,
            TemplateSnapshots snapshots,
            StartCommandRunner startCommands,
            PoolService pools,
            QuotaService quotas) {
        this.baseDisks = baseDisks;
        this.stages = stages;
        this.caches = caches;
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
                new DockerfileBuilder(job, dockerfile, baseDisks, stages, caches).build();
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
            return new BaseDisk(
                    checkpoint.pin().duplicate(),
                    checkpoint.defaults(),
                    size,
                    checkpoint.startCommand(),
                    DockerfileSettings.NONE);
        }
    }

    private void publish(BuildJob job, BaseDisk made, boolean live) {
        StartCommand start = job.request().startCommand(made.startCommand());
        Template template = templateOf(job, made, start, live);
        if (live) {
            made.disk().open();
            if (!template.size().equals(made.size()) || !job.request().start().isEmpty()) {
                throw FirepitException.invalid(
                        "fromDisk",
                        "the checkpoint's memory fixes its size and processes; set this to boot its disk instead");
            }
        } else {
            Optional<String> failure = boot(job, template, made);
            if (failure.isPresent()) {
                job.log().info(failedDefaultNotice(failure.get()));
                template = templateOf(job, made, start.withoutDefault(failure.get()), false);
                var _ = boot(job, template, made);
            }
        }
        job.throwIfStopped();
        job.log().flush();
        templates.publish(template, job.target().tags());
    }

    private static Template templateOf(BuildJob job, BaseDisk made, StartCommand start, boolean live) {
        BuildTarget target = job.target();
        var spec = new TemplateSpec(
                made.defaults(),
                target.size(made.size()),
                start,
                live,
                job.request().noCache() ? job.id() : null,
                made.settings().equals(DockerfileSettings.NONE) ? null : made.settings());
        var reference = new TemplateReference(
                job.tenant(), target.template(), target.tags().getFirst());
        return Template.of(reference, job.id(), made.disk().id(), spec);
    }

    /** Returns why the default start command failed, if it did. Any other failure fails the build. */
    private Optional<String> boot(BuildJob job, Template template, BaseDisk made) {
        StartCommand start = template.spec().startup();
        var failure = new AtomicReference<@Nullable String>();
        job.runStep(Build.FINISH, start.isEmpty() ? "booting" : "booting and starting", () -> {
            if (start.usesDefault()) {
                job.log().info(defaultNotice(start));
            }
            try (var _ = quotas.claimForBuild(job.tenant(), template.size())) {
                bootAndStart(job, template, made.disk().openDisk().disk());
            } catch (FirepitException e) {
                job.throwIfStopped();
                // A ready check that was asked for must pass. A command that takes its guest down is a guest's fault.
                boolean optional = start.usesDefault() && job.request().start().ready() == null;
                if (!optional || (e.code() != BUILD_FAILED && e.code() != GUEST_FAULT)) {
                    throw e;
                }
                failure.set(e.getMessage());
            }
        });
        return Optional.ofNullable(failure.get());
    }

    private static String defaultNotice(StartCommand start) {
        return ("the start command is the image's own, %.500s, and has %d seconds to get ready; build with defaultStart"
                        + " false (--no-default-start) to start nothing")
                .formatted(start.shownStart(), start.timeoutSeconds());
    }

    private static String failedDefaultNotice(String failure) {
        return "the image's own command failed, so its sandboxes start without it; set what it needs with ENV, or give"
                + " the build a start command (--start): " + failure;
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
