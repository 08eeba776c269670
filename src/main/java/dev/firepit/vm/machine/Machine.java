package dev.firepit.vm.machine;

import static dev.firepit.base.error.ErrorCode.VMM_FAULT;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Parallel;
import dev.firepit.vm.agent.Guest;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.Vm;
import dev.firepit.vm.vmm.VmSize;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** A started VM and all that it holds. Any thread may end it; other calls come one at a time. */
public final class Machine {
    private final MachineFolder folder;
    private final MachineFolder.Description description;
    private final Slot slot;
    private final Jail jail;
    private final Vm vm;
    private final Guest guest;
    private final Undo holdings;
    private volatile boolean paused;
    private final AtomicLong pauses = new AtomicLong();
    private volatile boolean ended;
    private volatile @Nullable String verdict;

    Machine(
            MachineFolder folder,
            MachineFolder.Description description,
            Slot slot,
            Jail jail,
            Vm vm,
            Guest guest,
            Undo holdings) {
        this.folder = folder;
        this.description = description;
        this.slot = slot;
        this.jail = jail;
        this.vm = vm;
        this.guest = guest;
        this.holdings = holdings;
    }

    public String id() {
        return Jail.idOf(folder.path());
    }

    public VmSize size() {
        return description.size();
    }

    public Guest guest() {
        return guest;
    }

    public void pause() {
        try {
            pauses.incrementAndGet();
            vm.pause();
            paused = true;
        } catch (IOException e) {
            throw fault("pause the VM", e);
        }
    }

    public void resume() {
        try {
            vm.resume();
            paused = false;
        } catch (IOException e) {
            throw fault("resume the VM", e);
        }
    }

    public boolean isPaused() {
        return paused;
    }

    /**
     * Readies a machine that has just started for use: resets the guest, and meanwhile makes sure that a loss of power
     * would leave its disk.
     */
    public void settle(Optional<GuestIdentity> identity) {
        List<Runnable> steps = List.of(() -> guest.reset(identity), folder::persist);
        Parallel.forEach(steps, steps.size(), Runnable::run);
    }

    /** The CPU time that the VMM has used, which a guest can't hide. */
    public Duration cpuTime() {
        try {
            return HostInfo.cpuTime(jail.pid());
        } catch (IOException ended) {
            return Duration.ZERO;
        }
    }

    /** What the VMM has written to files since it began, or 0 if it has ended. */
    public long diskBytesWritten() {
        return reading(HostInfo::bytesWrittenToDisk);
    }

    /** The memory that it shares with no other VM, or 0 if it has ended. */
    public long ownMemoryBytes() {
        return reading(HostInfo::writtenBytes);
    }

    /** Its resident memory, with each shared page divided among those that map it, or 0 if it has ended. */
    public long fairShareOfMemoryBytes() {
        return reading(HostInfo::proportionalBytes);
    }

    /** Like {@link #cpuTime}, to the nanosecond, but of the threads that it has now. */
    public long cpuNanos() {
        return reading(HostInfo::threadsCpuNanos);
    }

    private long reading(IntToLongFunction ofProcess) {
        try {
            return ofProcess.applyAsLong(jail.pid());
        } catch (IOException | FirepitException | UncheckedIOException ended) {
            return 0;
        }
    }

    public boolean isAlive() {
        return jail.isAlive();
    }

    public void drainConsole() {
        jail.drainConsole();
    }

    /** Why a machine that is no longer alive ended, with the end of its console. */
    public String failure() {
        String reason = verdict;
        if (reason == null) {
            reason = ended ? "the server ended its VM, in an operation that didn't finish" : jail.ending();
        }
        return reason + evidence(jail);
    }

    /** Ends a machine that is of no more use, and so fails the calls that wait for it. */
    public void fail(String reason) {
        if (isAlive()) {
            verdict = reason;
            end();
        }
    }

    boolean hasEnded() {
        return ended;
    }

    /** How often it has been told to pause. */
    long pauses() {
        return pauses.get();
    }

    /** Kills the VM and releases its memory, network and uid. Its disk stays. */
    public void end() {
        synchronized (holdings) {
            ended = true;
            holdings.close();
        }
    }

    public Slot slot() {
        return slot;
    }

    /** Lends the network, unless the machine has ended. The step that comes back runs first when it does. */
    public void lendSlot(Function<Slot, Runnable> use) {
        synchronized (holdings) {
            if (!ended) {
                holdings.add(use.apply(slot));
            }
        }
    }

    /** After one gateway has stopped, lets what the guest sends wait for the next. */
    public void reopenNetwork() {
        synchronized (holdings) {
            if (!ended) {
                slot.reopenDoors();
            }
        }
    }

    /** Ends the VM and deletes its files. */
    public void destroy() {
        end();
        HostFiles.deleteTree(folder.path());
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

    FirepitException fault(String step, IOException cause) {
        String reason = verdict;
        return fault(step, jail, reason == null ? cause : new IOException(reason, cause));
    }

    /** Words a failure of the VMM with what it printed, which usually holds the cause. */
    static FirepitException fault(String step, Jail jail, Exception cause) {
        if (cause instanceof IOException failure && FirepitException.isDiskFull(failure)) {
            return FirepitException.couldNot(step, failure);
        }
        return new FirepitException(
                VMM_FAULT, "couldn't %s: %s%s".formatted(step, cause.getMessage(), evidence(jail)), cause);
    }

    private static String evidence(Jail jail) {
        String console = jail.consoleTail();
        return console.isEmpty() ? "" : "; its console ends: " + console;
    }
}
