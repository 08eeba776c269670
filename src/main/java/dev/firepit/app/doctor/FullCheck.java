package dev.firepit.app.doctor;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.app.doctor.DoctorReport.Result;
import dev.firepit.app.server.HostSetup;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.host.HostSignal;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.StoreMargins;
import dev.firepit.vm.vmm.VmSize;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Runs the steps of {@code doctor --full} until one fails, since each builds on those before it. It cleans up whatever
 * happens, and adds each result to the report.
 */
public final class FullCheck {
    /** Enough for a guest that is emulated inside an emulated host. */
    private static final Duration STEP_LIMIT = Duration.ofMinutes(15);

    /** Building the guest image has a limit of its own, which is shorter. */
    private static final Duration SETUP_LIMIT = Duration.ofHours(4);

    private static final int MIN_BURST = 4;
    private static final int MAX_BURST = 32;
    /** What a sandbox that has run one command really uses, with a margin. */
    private static final int MEMORY_MIB_PER_SANDBOX = 96;

    private static final int BUG_FRAMES = 8;

    /** @param action returns a sentence that says what was shown */
    private record Step(String name, Duration limit, Supplier<String> action) {
        Step(String name, Supplier<String> action) {
            this(name, STEP_LIMIT, action);
        }
    }

    private final Settings settings;
    private final DoctorReport report;
    private final Consumer<String> progress;
    private final ScratchHost host;
    private final int burst = Math.clamp(2L * HostInfo.cpus(), MIN_BURST, MAX_BURST);
    private final CompletableFuture<String> interruption = new CompletableFuture<>();

    public FullCheck(Settings settings, DoctorReport report, Consumer<String> progress) {
        this.settings = settings;
        this.report = report;
        this.progress = progress;
        host = new ScratchHost(DataFolder.of(settings));
    }

    /** Fails the step that is running. Any thread may call this. */
    public void interrupt(HostSignal signal) {
        interruption.completeExceptionally(new FirepitException(HOST_FAULT, "it was interrupted by " + signal));
    }

    public void run() {
        for (Step step : steps()) {
            if (report.hasPassed()) {
                progress.accept("checking: " + step.name);
                record(step.name, () -> runWithinLimit(step));
            } else {
                report.addStep(step.name, Result.SKIPPED, "not run, because of the fault above", Duration.ZERO);
            }
        }
        record("cleanup", () -> {
            host.close();
            return "nothing of this check is left on the host";
        });
        if (!report.hasPassed()) {
            report.addServerLog(host.log());
        }
    }

    private List<Step> steps() {
        var trials = new FeatureTrials(host);
        return List.of(
                new Step("setup", SETUP_LIMIT, this::setUp),
                new Step("server", this::startServer),
                new Step("create", trials::create),
                new Step("commands", trials::commands),
                new Step("files", trials::files),
                new Step("checkpoint", trials::checkpoint),
                new Step("rollback", trials::rollback),
                new Step("fork", trials::fork),
                new Step("suspend", trials::suspend),
                new Step("killed-server", trials::killedServer),
                new Step("gateway", trials::gateway),
                new Step("burst", () -> trials.burst(burst)),
                new Step("delete", trials::delete));
    }

    private String setUp() {
        host.claim();
        HostSetup setup = HostSetup.prepare(settings, progress);
        requireRoom();
        return "the guest image is ready, and the VMM is " + setup.vmm().name();
    }

    /** A live server pauses its sandboxes when the host runs short, so its margins must stay untouched. */
    private void requireRoom() {
        DataFolder folder = DataFolder.of(settings).doctor();
        var memory = HostMemory.find();
        requireFree(
                "memory",
                memory.availableMib(),
                VmSize.DEFAULT.memoryMib() + (long) (burst + ScratchProcess.WARM_VMS) * MEMORY_MIB_PER_SANDBOX,
                HostMemory.reserveMib(settings, memory.totalMib()));
        requireFree(
                "disk for " + folder.root(),
                folder.root().toFile().getUsableSpace() >> 20,
                ScratchProcess.MAX_STORE_MIB,
                StoreMargins.of(settings).floor() >> 20);
    }

    private static void requireFree(String what, long freeMib, long neededMib, long marginMib) {
        if (freeMib < neededMib + marginMib) {
            throw new FirepitException(
                    HOST_FAULT,
                    "this check needs %d MiB of %s beyond the %d that the host keeps, and %d are free; make room"
                            .formatted(neededMib, what, marginMib, freeMib));
        }
    }

    private String startServer() {
        host.startServer();
        return "a scratch server started, and booted its template";
    }

    /** A step that hangs is left behind on its own thread. */
    private String runWithinLimit(Step step) {
        try {
            return CompletableFuture.supplyAsync(
                            step.action, Thread.ofPlatform().daemon()::start)
                    .applyToEither(interruption, shown -> shown)
                    .orTimeout(step.limit.toSeconds(), TimeUnit.SECONDS)
                    .join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof TimeoutException) {
                throw new FirepitException(
                        HOST_FAULT, "it didn't finish in %d minutes".formatted(step.limit.toMinutes()), e);
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private void record(String name, Supplier<String> action) {
        long start = System.nanoTime();
        Result result = Result.FAULT;
        String text;
        try {
            text = action.get();
            result = Result.OK;
        } catch (FirepitException e) {
            text = e.getMessage();
        } catch (RuntimeException e) {
            text = "this is a bug: %s at %s"
                    .formatted(
                            e,
                            Arrays.stream(e.getStackTrace()).limit(BUG_FRAMES).toList());
        }
        report.addStep(name, result, String.valueOf(text), Duration.ofNanos(System.nanoTime() - start));
    }
}
