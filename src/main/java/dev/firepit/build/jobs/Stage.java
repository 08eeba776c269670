package dev.firepit.build.jobs;

import static dev.firepit.base.error.ErrorCode.BUILD_FAILED;

import dev.firepit.base.catalog.template.StepTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.template.BuildVm;
import dev.firepit.sandbox.template.BuildVmFactory;
import dev.firepit.sandbox.template.CommandDefaults;
import dev.firepit.sandbox.template.DockerfileSettings;
import dev.firepit.sandbox.template.GuestSetup;
import dev.firepit.sandbox.template.OutputLines;
import dev.firepit.vm.agent.GuestFiles;
import dev.firepit.vm.agent.ProcessEvent;
import dev.firepit.vm.machine.DiskTrim;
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
    /** How a command ended. */
    record Outcome(ProcessEvent.Exit exit, OutputLines output) {
        void requireSuccess() {
            if (exit.exitCode() != 0) {
                String memory = exit.oomKilled()
                        ? ", and a process was killed for lack of memory; raise --memory (memoryMib in the API)"
                        : "";
                throw new FirepitException(
                        BUILD_FAILED,
                        "it exited with status %d%s%s".formatted(exit.exitCode(), memory, output.tailForMessage()));
            }
        }
    }

    private record Running(BuildVm vm, StepDisks disks) {}

    private final BuildJob job;
    private final VmSize size;
    private final ServiceInstructions service;
    private final StepCache cache;
    private final Function<Path, BuildVm> boot;
    private final BuildVmFactory buildVms;
    private final MachineCapturer captures;
    private final GuestSetup guestSetup;
    private SnapshotPins.Pin disk;
    private CommandDefaults defaults;
    private boolean forced;
    private @Nullable Running running;

    Stage(
            BuildJob job,
            BaseDisk base,
            VmSize size,
            StepCache cache,
            Function<Path, BuildVm> boot,
            BuildVmFactory buildVms,
            MachineCapturer captures,
            GuestSetup guestSetup) {
        this.job = job;
        this.cache = cache;
        this.boot = boot;
        this.buildVms = buildVms;
        this.captures = captures;
        this.guestSetup = guestSetup;
        this.size = size;
        service = new ServiceInstructions(base.startCommand());
        disk = base.disk();
        defaults = base.defaults();
        forced = job.request().noCache();
    }

    /** The stage's current disk and settings, with a new pin. */
    BaseDisk result(DockerfileSettings settings) {
        return new BaseDisk(disk.duplicate(), defaults, size, service.result(), settings);
    }

    ServiceInstructions service() {
        return service;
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
        variables.putIfAbsent("PATH", CommandDefaults.DEFAULT_PATH);
        return variables;
    }

    /** Makes all later steps run even if they are cached. */
    void force() {
        forced = true;
    }

    /** Runs a command, which must succeed. */
    void run(Function<GuestFiles, List<String>> argv, Object identity, CommandDefaults as) {
        step(StepKeys.commandIdentity(identity, as), files -> {
            prepareForCommand(as);
            execute(argv.apply(files), as, false).requireSuccess();
        });
    }

    /** Call this before each command, since an earlier step may have installed Python or replaced the CA bundle. */
    void prepareForCommand(CommandDefaults as) {
        guestSetup.apply(files(), as);
    }

    /** Runs a command as part of a step. If it is {@code offline}, the gateway refuses all of its traffic. */
    Outcome execute(List<String> argv, CommandDefaults as, boolean offline) {
        BuildVm vm = running().vm;
        var output = new OutputLines(job.log()::output, job.secrets()::mask);
        try (var restore = new Undo()) {
            if (offline) {
                buildVms.setNetwork(vm, job.tenant(), NetworkPolicy.NOTHING);
                restore.add(() ->
                        buildVms.setNetwork(vm, job.tenant(), job.request().network()));
            }
            return new Outcome(vm.run(vm.spec(argv, as, Optional.empty()), output), output);
        }
    }

    /** Creates the folder with this owner, unless it exists. */
    void makeFolder(String owner, String path) {
        step(List.of("folder", owner, path), files -> {
            files.mkdir(GuestFiles.withoutPermissionChecks(owner), path);
            BootLeftovers.keep(files, path);
        });
    }

    /**
     * Runs a step unless it is cached. {@code identity} must hold everything that the result depends on, except the
     * disk.
     */
    void step(Object identity, Consumer<GuestFiles> work) {
        job.throwIfStopped();
        StepTable.Step key = StepKeys.ofStep(job.tenant(), disk.id(), size.diskMib(), identity);
        Optional<SnapshotPins.Pin> cached = forced ? Optional.empty() : cache.find(job, key);
        if (cached.isPresent()) {
            advance(cached.get());
            stopVm();
            job.log().info("cached");
        } else {
            work.accept(files());
            disks().release();
            advance(cache.put(job, key, captures.captureDisk(running().vm.machine(), true)));
        }
    }

    /** Captures the disk as it is now, for as long as the result is open. */
    SnapshotPins.Pin captureUncached() {
        return cache.hold(captures.captureDisk(running().vm.machine(), false));
    }

    /** Returns whether it erased them all. */
    boolean eraseDeletedFiles() {
        return DiskTrim.eraseDeletedFiles(running().vm.machine());
    }

    private void advance(SnapshotPins.Pin next) {
        disk.close();
        disk = next;
    }

    GuestFiles files() {
        return running().vm.files();
    }

    StepDisks disks() {
        return running().disks;
    }

    private Running running() {
        if (running == null) {
            try (var undo = new Undo()) {
                BuildVm vm = undo.add(boot.apply(disk.openDisk().disk()), BuildVm::close);
                running = new Running(vm, new StepDisks(vm));
                undo.dismiss();
            }
        }
        return running;
    }

    /** Stops the stage's VM, if it has one. A later step boots another. */
    private void stopVm() {
        Optional<Running> ending = Optional.ofNullable(running);
        running = null;
        ending.map(Running::vm).ifPresent(BuildVm::close);
    }

    @Override
    public void close() {
        try (var _ = disk) {
            stopVm();
        }
    }
}
