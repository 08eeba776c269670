package dev.firepit.vm.machine;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static dev.firepit.base.error.ErrorCode.SIZE_BEYOND_HOST;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.vmm.VmSize;
import java.time.Duration;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Counts the memory that is committed to guests. The total may exceed the host's memory, because guests share pages and
 * touch few of them.
 */
public final class MemoryBudget {
    /** How long the host counts as under pressure after the kernel has reported that. */
    private static final Duration PRESSURE_DURATION = Duration.ofSeconds(5);

    private final long reserveMib;
    private final long maxGuestMib;
    private final long totalMib;
    private final LongSupplier availableMib;
    private long committedMib;
    private volatile long pressureEndsAt = System.nanoTime();

    public MemoryBudget(Settings settings, HostMemory memory) {
        this(settings, memory.totalMib(), memory::availableMib);
    }

    MemoryBudget(Settings settings, long hostMib, LongSupplier availableMib) {
        this.availableMib = availableMib;
        reserveMib = HostMemory.reserveMib(settings, hostMib);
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
                            .formatted(minAvailableMib()));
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

    /** Whether the memory that is really available has fallen below the minimum. */
    public boolean isLow() {
        return availableMib() < minAvailableMib();
    }

    public long availableMib() {
        return availableMib.getAsLong();
    }

    /**
     * The reserve, or twice that while the kernel reports pressure. Pressure alone is no shortage, because a single VM
     * causes it too when it fills its own cgroup with cached files.
     */
    public long minAvailableMib() {
        return isUnderPressure() ? 2 * reserveMib : reserveMib;
    }

    /** Records that the kernel has reported memory pressure, and returns whether there was none until now. */
    public boolean notePressure() {
        boolean began = !isUnderPressure();
        pressureEndsAt = System.nanoTime() + PRESSURE_DURATION.toNanos();
        return began;
    }

    private boolean isUnderPressure() {
        return System.nanoTime() - pressureEndsAt < 0;
    }

    /** Whether at least twice the reserve is available. */
    public boolean hasHeadroom() {
        return availableMib() >= 2 * reserveMib;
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
