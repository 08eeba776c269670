package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.BuildVm;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.GuestSetup;
import dev.firepit.sandbox.template.OutputLines;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.machine.MachineCapturer;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.vmm.VmSize;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A disk that steps change one after another. A VM is booted on it only when a step isn't cached. */
final class Stage implements AutoCloseable {
    private static final String DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

    private final BuildJob job;
    private final VmSize size;
    private final ServiceInstructions service;
    private final StepCache cache;
    private final Function<Path, BuildVm> boot;
    private final MachineCapturer captures;
    private final GuestSetup guestSetup;
    private SnapshotPins.Pin disk;
    private CommandDefaults defaults;
    private boolean forced;
    private @Nullable BuildVm vm;

    Stage(
            BuildJob job,
            BaseDisk base,
            StepCache cache,
            Function<Path, BuildVm> boot,
            MachineCapturer captures,
            GuestSetup guestSetup) {
        this.job = job;
        this.cache = cache;
        this.boot = boot;
        this.captures = captures;
        this.guestSetup = guestSetup;
        size = job.target().size(base.size());
        service = new ServiceInstructions(base.startCommand());
        disk = base.disk();
        defaults = base.defaults();
        forced = job.request().noCache();
    }

    /** The stage's current disk and settings, with a new pin. */
    BaseDisk result() {
        return new BaseDisk(disk.duplicate(), defaults, size, service.result());
    }

    ServiceInstructions service() {
        return service;
    }

    /** The id of the current disk's snapshot, which changes whenever the stage's files may have changed. */
    String diskId() {
        return disk.id();
    }

    CommandDefaults defaults() {
        return defaults;
    }

    void setDefaults(CommandDefaults changed) {
        RequestLimits.checkEnv(changed.env());
        defaults = changed;
    }

    /** The variables that a step can refer to as {@code $VARIABLE}. */
    Map<String, String> variables() {
        var variables = new HashMap<>(defaults.env());
        variables.putIfAbsent("PATH", DEFAULT_PATH);
        return variables;
    }

    /** Makes all later steps run even if they are cached. */
    void force() {
        forced = true;
    }

    /** Runs a command, which must succeed. */
    void run(Function<GuestFiles, List<String>> argv, Object identity, CommandDefaults as) {
        step(StepKeys.commandIdentity(identity, as), files -> {
            // Repeat the setup before each command, since an earlier step may have installed Python or replaced the CA
            // bundle.
            guestSetup.apply(files, as);
            var outputLines = new OutputLines(job.log()::output);
            int status = runningVm()
                    .run(runningVm().spec(argv.apply(files), as, Optional.empty()), outputLines)
                    .exitCode();
            if (status != 0) {
                throw new FirepitException(
                        BUILD_FAILED, "it exited with status %d%s".formatted(status, outputLines.tailForMessage()));
            }
        });
    }

    /** Creates the folder with this owner, unless it exists. */
    void makeFolder(String owner, String path) {
        step(List.of("folder", owner, path), files -> files.mkdir(GuestFiles.withoutPermissionChecks(owner), path));
    }

    /**
     * Runs a step unless it is cached. {@code identity} must hold everything that the result depends on, except the
     * disk.
     */
    void step(Object identity, Consumer<GuestFiles> work) {
        job.throwIfStopped();
        StepTable.Step key = StepKeys.ofStep(job.tenant(), disk.id(), size.diskMib(), identity);
        Optional<SnapshotPins.Pin> cached = forced ? Optional.empty() : cache.find(key);
        if (cached.isPresent()) {
            advance(cached.get());
            stopVm();
            job.log().info("cached");
        } else {
            work.accept(files());
            advance(cache.put(key, captures.captureDisk(runningVm().machine(), true)));
        }
    }

    private void advance(SnapshotPins.Pin next) {
        disk.close();
        disk = next;
    }

    GuestFiles files() {
        return runningVm().files();
    }

    private BuildVm runningVm() {
        if (vm == null) {
            vm = boot.apply(disk.openDisk().disk());
        }
        return vm;
    }

    /** Stops the stage's VM, if it has one. A later step boots another. */
    void stopVm() {
        Optional<BuildVm> ending = Optional.ofNullable(vm);
        vm = null;
        ending.ifPresent(BuildVm::close);
    }

    @Override
    public void close() {
        try (var _ = disk) {
            stopVm();
        }
    }
}
