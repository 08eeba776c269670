package dev.firepit.vm.agent;

/**
 * Resource usage as the guest reports it. A hostile guest can make these numbers up.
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
