package dev.firepit.vm.agent;

/**
 * The guest's own readings, which a hostile one can make up.
 *
 * @param busyCpuTicks hundredths of a second since boot, summed over its CPUs
 */
public record GuestStats(
        long busyCpuTicks,
        long memoryUsedBytes,
        long memoryTotalBytes,
        long diskUsedBytes,
        long diskTotalBytes,
        long memoryCachedBytes) {}
