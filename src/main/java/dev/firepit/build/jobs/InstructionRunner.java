package dev.firepit.build.jobs;

import static java.util.Objects.requireNonNullElse;

import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.dockerfile.FileOrigin;
import dev.firepit.build.dockerfile.Glob;
import dev.firepit.build.dockerfile.PlannedAction;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.vm.snapshot.SnapshotPins;
import java.util.List;
import java.util.Map;

/** Applies the planned steps of a Dockerfile to one stage. */
final class InstructionRunner {
    /** In a source of {@code COPY --parents}, this marks the point from which the path is kept. */
    private static final String PIVOT = "/./";

    private final BuildJob job;
    private final Stage stage;
    private final BuildInputs inputs;
    private final Downloader downloads;
    private final CacheMounts caches;
    private final Map<String, String> buildArgs;

    InstructionRunner(
            BuildJob job,
            Stage stage,
            BuildInputs inputs,
            Downloader downloads,
            CacheMounts caches,
            Map<String, String> buildArgs) {
        this.job = job;
        this.stage = stage;
        this.inputs = inputs;
        this.downloads = downloads;
        this.caches = caches;
        this.buildArgs = buildArgs;
    }

    void apply(BuildPlan.Step step) {
        CommandDefaults defaults = stage.defaults();
        switch (step.action()) {
            case PlannedAction.Run run ->
                new RunInstruction(
                                stage,
                                run,
                                new RunMounts(job, stage, inputs, caches, run.mounts(), workdir()),
                                buildArgs)
                        .apply(defaults.withEnv(run.args()).withUser(user()).withWorkdir(workdir()));
            case PlannedAction.Copy copy -> copy(copy);
            case PlannedAction.SetEnv(var variables) -> stage.setDefaults(defaults.withEnv(variables));
            case PlannedAction.SetUser(String user) -> stage.setDefaults(defaults.withUser(user));
            case PlannedAction.SetWorkdir(String written) -> {
                String path = Glob.resolve(workdir(), written);
                stage.makeFolder(user(), path);
                stage.setDefaults(defaults.withWorkdir(path));
            }
            case PlannedAction.DescribeService(List<String> shell, String expanded) ->
                stage.service().apply(step.instruction(), shell, _ -> expanded);
            case PlannedAction.None _ -> {}
        }
    }

    private String user() {
        return stage.defaults().stepsAsRoot()
                ? CommandDefaults.ROOT
                : stage.defaults().user();
    }

    private String workdir() {
        return requireNonNullElse(stage.defaults().workdir(), "/");
    }

    private void copy(PlannedAction.Copy copy) {
        List<CopyInstruction.Part> parts =
                copy.sources().stream().map(source -> partOf(source, copy)).toList();
        String destination = copy.keepsParents() ? copy.destination() + "/" : copy.destination();
        new CopyInstruction(parts, CopyDestination.resolve(workdir(), destination), copy.owner(), copy.mode())
                .applyTo(stage);
    }

    private CopyInstruction.Part partOf(PlannedAction.Source source, PlannedAction.Copy copy) {
        var filter = new PathFilter(null, copy.excludes());
        return switch (source) {
            case PlannedAction.Document(String name, String text) ->
                new CopyInstruction.Part(new InlineFile(text), name, PathFilter.ALL, false);
            case PlannedAction.Download download ->
                downloads.part(download.remote(), stage, filter, download.unpacks());
            case PlannedAction.Files files ->
                copy.keepsParents()
                        ? withParents(files, copy.excludes())
                        : new CopyInstruction.Part(filesOf(files.from()), files.path(), filter, files.unpacks());
        };
    }

    /** Keeping a source's path means copying the folder that it is relative to, and leaving all else in that out. */
    private CopyInstruction.Part withParents(PlannedAction.Files files, List<String> excludes) {
        int pivot = files.path().indexOf(PIVOT);
        String folder = pivot < 0 ? "/" : files.path().substring(0, pivot);
        String kept = pivot < 0 ? files.path() : files.path().substring(pivot + PIVOT.length());
        var filter = new PathFilter(Glob.partsOf(kept).isEmpty() ? null : kept, excludes);
        return new CopyInstruction.Part(filesOf(files.from()), folder, filter, false);
    }

    private CopySource filesOf(FileOrigin origin) {
        if (origin instanceof FileOrigin.Context) {
            return inputs.context(false);
        }
        SnapshotPins.Pin disk = inputs.disk(origin);
        return new StageFiles(disk.id(), false, source -> stage.disks().attachSource(disk, source));
    }
}
