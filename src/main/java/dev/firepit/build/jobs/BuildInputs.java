package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.dockerfile.FileOrigin;
import dev.firepit.vm.snapshot.SnapshotPins;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** What one build of a Dockerfile reads: its context, its bases and its finished stages. It pins their disks. */
final class BuildInputs implements BuildPlan.Bases, AutoCloseable {
    private final BuildJob job;
    private final BuildSource.FromDockerfile source;
    private final BaseDiskResolver baseDisks;
    private final Map<String, BaseDiskResolver.Found> found = new HashMap<>();
    private final Map<FileOrigin, BaseDisk> disks = new HashMap<>();
    private final Undo pins = new Undo();

    BuildInputs(BuildJob job, BuildSource.FromDockerfile source, BaseDiskResolver baseDisks) {
        this.job = job;
        this.source = source;
        this.baseDisks = baseDisks;
    }

    @Override
    public Optional<BuildPlan.BaseConfig> lookUp(String name, String title, int line) {
        job.runOnBehalfOf(line, title, () -> found.put(name, baseDisks.lookUp(job, name)));
        return Optional.of(requireNonNull(found.get(name)).config());
    }

    ContextFiles context(boolean literal) {
        if (source.context() == null) {
            throw new FirepitException(BUILD_FAILED, DockerfileCheck.NO_CONTEXT);
        }
        return ContextFiles.of(job, source.context(), literal);
    }

    void addStage(int index, BaseDisk result) {
        pins.add(result.disk()::close);
        disks.put(new FileOrigin.EarlierStage(index), result);
    }

    /** The disk and the settings of a finished stage or a base, with a new pin. */
    BaseDisk base(FileOrigin origin) {
        BaseDisk held = held(origin);
        return new BaseDisk(
                held.disk().duplicate(), held.defaults(), held.size(), held.startCommand(), held.settings());
    }

    /** The disk of a finished stage or a base. The caller must not close the pin. */
    SnapshotPins.Pin disk(FileOrigin origin) {
        return held(origin).disk();
    }

    /** A disk with no files. The caller must not close the pin. */
    SnapshotPins.Pin emptyDisk() {
        found.computeIfAbsent(BaseDiskResolver.SCRATCH, name -> baseDisks.lookUp(job, name));
        return disk(new FileOrigin.External(BaseDiskResolver.SCRATCH));
    }

    private BaseDisk held(FileOrigin origin) {
        if (origin instanceof FileOrigin.External(String name) && !disks.containsKey(origin)) {
            BaseDisk base = requireNonNull(found.get(name)).disk().get();
            pins.add(base.disk()::close);
            disks.put(origin, base);
        }
        return requireNonNull(disks.get(origin));
    }

    @Override
    public void close() {
        pins.close();
    }
}
