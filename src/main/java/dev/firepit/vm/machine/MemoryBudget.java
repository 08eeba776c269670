package dev.firepit.vm.machine;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static dev.firepit.base.error.ErrorCode.SIZE_BEYOND_HOST;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.vmm.VmSize;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Counts the memory that is committed to guests. The total may exceed the host's memory, because guests share pages and
 * touch few of them.
 */
public final class MemoryBudget {
    private final long reserveMib;
    private final long maxGuestMib;
    private final long totalMib;
    private final LongSupplier availableMib;
    private long committedMib;

    public MemoryBudget(Settings settings) {
        this(settings, HostInfo.totalMemoryMib(), HostInfo::availableMemoryMib);
    }

    MemoryBudget(Settings settings, long hostMib, LongSupplier availableMib) {
        this.availableMib = availableMib;
        reserveMib = settings.memory().reserveMib();
        maxGuestMib = Math.max(0, hostMib - reserveMib);
        totalMib = (long) (maxGuestMib * settings.memory().overcommit());
    }

    /** Refuses a size that this host could not run even if it were empty. */
    public void requireFits(VmSize size) {
        long limitMib = maxGuestMib();
        if (size.memoryMib() > limitMib) {
            throw FirepitException.inField(
                    SIZE_BEYOND_HOST,
                    "memoryMib",
                    "%d MiB is more than this host can give; ask for at most %d".formatted(size.memoryMib(), limitMib));
        }
        if (size.cpus() > HostInfo.cpus()) {
            throw FirepitException.inField(
                    SIZE_BEYOND_HOST,
                    "cpus",
                    "%d is more than this host has; ask for at most %d".formatted(size.cpus(), HostInfo.cpus()));
        }
    }

    public void requireReserve() {
        if (isLow()) {
            throw new FirepitException(
                    NO_CAPACITY,
                    "the host has under %d MiB of memory available; suspend a sandbox, or try again later"
                            .formatted(reserveMib));
        }
    }

    void reserve(VmSize size) {
        requireReserve();
        synchronized (this) {
            if (committedMib + size.memoryMib() > totalMib) {
                throw new FirepitException(
                        NO_CAPACITY,
                        ("the sandbox needs %d MiB of memory and %d are free;"
                                        + " suspend one, or raise FIREPIT_MEMORY_OVERCOMMIT")
                                .formatted(size.memoryMib(), Math.max(0, totalMib - committedMib)));
            }
            committedMib += size.memoryMib();
        }
    }

    /** Whether the memory that is really available has fallen below the reserve. */
    public boolean isLow() {
        return availableMib.getAsLong() < reserveMib;
    }

    /** Whether at least twice the reserve is available. */
    public boolean hasHeadroom() {
        return availableMib.getAsLong() >= 2 * reserveMib;
    }

    public synchronized long committedMib() {
        return committedMib;
    }

    public long maxGuestMib() {
        return Math.min(maxGuestMib, totalMib);
    }

    /** Returns the most memory that may be committed to all guests together. */
    public long totalMib() {
        return totalMib;
    }

    /** Runs a step that starts a VM in place of one that is about to end, without counting both. */
    public <T> T replacing(VmSize size, Supplier<T> step) {
        release(size);
        try {
            return step.get();
        } finally {
            addRunning(size);
        }
    }

    /** Counts a VM that is already running, even if that exceeds the budget. */
    synchronized void addRunning(VmSize size) {
        committedMib += size.memoryMib();
    }

    synchronized void release(VmSize size) {
        committedMib -= size.memoryMib();
    }
}
