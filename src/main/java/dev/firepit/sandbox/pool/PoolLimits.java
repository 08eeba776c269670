package dev.firepit.sandbox.pool;

import dev.firepit.base.settings.PoolSettings;
import java.util.OptionalInt;

/** The bounds of a pool whose tag has none of its own. Unless {@code pool.max} is set, they grow with the host. */
final class PoolLimits {
    private static final int SMALLEST_DEFAULT_MAX = 4;
    private static final int LARGEST_DEFAULT_MAX = 512;

    /** At a high rate of creates, each CPU is restoring one VM, and as many again must be ready. */
    private static final int VMS_PER_CPU = 2;

    /** By default, one pool takes no more than a quarter of the memory. */
    private static final int MEMORY_DIVISOR = 4;

    private final int min;
    private final OptionalInt configuredMax;
    private final int cpus;

    PoolLimits(PoolSettings settings, int cpus) {
        this.min = settings.min();
        this.configuredMax = settings.max();
        this.cpus = cpus;
    }

    /** The minimum of {@code base} at its own size. Other pools have none. */
    int min() {
        return min;
    }

    /** The maximum for VMs of any size. */
    int max() {
        return maxFitting(Long.MAX_VALUE, 1);
    }

    /** The maximum for VMs of this size, on a host that has this much memory for them. */
    int maxFitting(long hostMib, int vmMib) {
        long scaled = Math.min((long) VMS_PER_CPU * cpus, hostMib / MEMORY_DIVISOR / vmMib);
        return configuredMax.orElse(Math.max(min, Math.clamp(scaled, SMALLEST_DEFAULT_MAX, LARGEST_DEFAULT_MAX)));
    }

    /** How many VMs of one pool may run their start command at once. That is a tenant's code, and can take minutes. */
    int startCommandsAtOnce() {
        return Math.max(1, cpus / 4);
    }
}
