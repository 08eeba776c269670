package dev.firepit.vm.machine;

import static dev.firepit.base.error.ErrorCode.VMM_FAULT;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.base.concurrent.RecentUse;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.Vm;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A started VM with the resources that it holds. Any thread may end it, but callers must make all other calls one at a
 * time.
 */
public final class Machine {
    /** A guest's kernel writes out what a program left in its cache within 35 seconds. */
    private static final Duration ACTIVE_FOR = Duration.ofSeconds(40);

    /** An idle guest's timers take less than this share of one CPU, even under emulation. */
    private static final double BUSY_PERCENT = 3;

    private static final Duration GROWTH_DEADLINE = Duration.ofMinutes(5);

    private final MachineFolder folder;
    private final MachineFolder.Metadata description;
    private final Slot slot;
    private final Jail jail;
    private final Vm vm;
    private final Guest guest;
    private final Undo resources;
    private final RecentUse use = new RecentUse(ACTIVE_FOR);
    private final CpuMeter cpuMeter;
    private volatile boolean paused;
    private volatile VmSize size;
    private final AtomicLong pauseCount = new AtomicLong();
    private volatile boolean ended;
    private volatile boolean exited;
    private volatile @Nullable String failureReason;

    Machine(
            MachineFolder folder,
            MachineFolder.Metadata description,
            Slot slot,
            Jail jail,
            Vm vm,
            Guest guest,
            Undo resources) {
        this.folder = folder;
        this.description = description;
        // The disk's length is the only record of its growth, so that no crash can leave two that disagree.
        this.size = description.size().holding(folder.disk());
        this.slot = slot;
        this.jail = jail;
        this.vm = vm;
        this.guest = guest;
        this.resources = resources;
        cpuMeter = new CpuMeter(jail::cpuNanos);
        guest.onCall(use::note);
    }

    public String id() {
        return Jail.idOf(folder.path());
    }

    public VmSize size() {
        return size;
    }

    /**
     * Grows the disk of a running machine, and the filesystem on it. If that fails half-way, the disk stays longer, and
     * a repeat or the next boot completes the work.
     */
    public void growDisk(VmSize wanted) {
        try {
            if (wanted.diskBytes() > size.diskBytes()) {
                HostFiles.setLength(folder.disk(), wanted.diskBytes());
                size = size.withDisk(wanted.diskBytes());
            }
            vm.resizeRootDrive(size.diskBytes());
        } catch (IOException e) {
            throw vmmError("grow the disk", e);
        }
        guest.growDisk(size.diskBytes(), GROWTH_DEADLINE);
    }

    /** The listener must not block. It gets a sentence for each process that the guest kills for lack of memory. */
    public void onOomKill(Consumer<String> listener) {
        jail.onOomKill(listener);
    }

    public Guest guest() {
        return guest;
    }

    public void pause() {
        use.note();
        try {
            pauseCount.incrementAndGet();
            vm.pause();
            paused = true;
        } catch (IOException e) {
            throw vmmError("pause the VM", e);
        }
    }

    public void resume() {
        use.note();
        try {
            vm.resume();
            paused = false;
        } catch (IOException e) {
            throw vmmError("resume the VM", e);
        }
    }

    public boolean isPaused() {
        return paused;
    }

    /**
     * Prepares a machine that has just started for use. It resets the guest, and in parallel syncs the disk so that it
     * would survive a loss of power.
     */
    public void initialize(Optional<GuestIdentity> identity) {
        List<Runnable> steps = List.of(() -> guest.reset(identity), folder::persist);
        Parallel.forEach(steps, steps.size(), Runnable::run);
    }

    /** The CPU time that the VMM has used, which a guest can't hide. */
    public Duration cpuTime() {
        return exited ? Duration.ZERO : Duration.ofNanos(jail.cpuNanos());
    }

    /** The share of one CPU that the VMM has used in the last few seconds. */
    public double cpuPercent() {
        return cpuMeter.measurePercent();
    }

    /** Whether the guest has done more in the last few seconds than an idle one does. */
    public boolean isBusy() {
        return cpuPercent() > BUSY_PERCENT;
    }

    /**
     * Whether it has lately been called, been busy, or written to its disk or console. A machine that is not active is
     * called quiet, and background jobs pass it over. This answers from memory.
     */
    public boolean isActive() {
        return use.isRecent();
    }

    RecentUse use() {
        return use;
    }

    CpuMeter cpuMeter() {
        return cpuMeter;
    }

    /** What the VMM has written to files since it began, or 0 if it has ended. */
    public long diskBytesWritten() {
        return readProcessStat(HostInfo::bytesWrittenToDisk);
    }

    /** The memory that it shares with no other VM, or 0 if it has ended. */
    public long privateMemoryBytes() {
        return readProcessStat(HostInfo::anonymousBytes);
    }

    /** Its resident memory, with each shared page divided among those that map it, or 0 if it has ended. */
    public long proportionalMemoryBytes() {
        return readProcessStat(HostInfo::proportionalBytes);
    }

    /** Like {@link #cpuTime}, to the nanosecond, but of the threads that it has now. */
    public long cpuNanos() {
        return readProcessStat(HostInfo::threadsCpuNanos);
    }

    private long readProcessStat(IntToLongFunction ofProcess) {
        try {
            return ofProcess.applyAsLong(jail.pid());
        } catch (IOException | FirepitException | UncheckedIOException ended) {
            return 0;
        }
    }

    public boolean isAlive() {
        return jail.isAlive();
    }

    /** Answers from memory, and so may turn true up to a second after {@link #isAlive} has turned false. */
    public boolean hasExited() {
        return exited;
    }

    void markExited() {
        exited = true;
    }

    /** Explains why a machine that is no longer alive ended, with the last lines of its console. */
    public String failure() {
        String reason = failureReason;
        if (reason == null) {
            reason = ended ? "the server ended its VM, in an operation that didn't finish" : jail.exitReason();
        }
        return reason + consoleSuffix(jail);
    }

    /** Ends a machine that can no longer be used, which also fails the calls that are waiting for it. */
    public void fail(String reason) {
        if (isAlive()) {
            failureReason = reason;
            end();
        }
    }

    boolean hasEnded() {
        return ended;
    }

    /** Returns how many times it has been told to pause. */
    long pauseCount() {
        return pauseCount.get();
    }

    /** Kills the VM and releases its memory, network and uid. Its disk stays. */
    public void end() {
        synchronized (resources) {
            ended = true;
            use.note();
            resources.close();
        }
    }

    public Slot slot() {
        return slot;
    }

    /**
     * Passes the machine's network to {@code use}, unless the machine has ended. The cleanup that {@code use} returns
     * runs when the machine ends, before its resources are released.
     */
    public void attachToSlot(Function<Slot, Runnable> use) {
        synchronized (resources) {
            if (!ended && slot.hasGateway()) {
                resources.add(use.apply(slot));
            }
        }
    }

    /**
     * Reopens the gateway's sockets after a gateway has stopped, so that the guest's traffic queues for the next one.
     */
    public void reopenNetwork() {
        synchronized (resources) {
            if (!ended) {
                slot.reopenGatewaySockets();
            }
        }
    }

    /** Ends the VM and deletes its files. */
    public void destroy() {
        end();
        HostFiles.deleteTree(folder.path());
    }

    /** A path for a temporary file, outside the jail, that is deleted with the machine. */
    public Path scratchFile() {
        return folder().path().resolve("scratch");
    }

    MachineFolder folder() {
        return folder;
    }

    Platform platform() {
        return description.platform();
    }

    Jail jail() {
        return jail;
    }

    Vm vm() {
        return vm;
    }

    FirepitException vmmError(String step, IOException cause) {
        String reason = failureReason;
        return vmmError(step, jail, reason == null ? cause : new IOException(reason, cause));
    }

    /** Describes a failure of the VMM together with its console output, which usually shows the cause. */
    static FirepitException vmmError(String step, Jail jail, Exception cause) {
        if (cause instanceof IOException failure && FirepitException.isDiskFull(failure)) {
            return FirepitException.couldNot(step, failure);
        }
        return new FirepitException(
                VMM_FAULT, "couldn't %s: %s%s".formatted(step, cause.getMessage(), consoleSuffix(jail)), cause);
    }

    private static String consoleSuffix(Jail jail) {
        String console = jail.consoleTail();
        return console.isEmpty() ? "" : "; its console ends: " + console;
    }
}
