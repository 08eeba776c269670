package dev.firepit.vm.vmm;

import io.quarkus.runtime.annotations.RegisterForReflection;

/** A VM's CPUs, memory and disk size. A VM that is restored from a snapshot has the snapshot's size. */
@RegisterForReflection
public record VmSize(int cpus, int memoryMib, int diskMib) {
    public static final VmSize DEFAULT = new VmSize(1, 512, 10 * 1024);
    public static final VmSize MIN = new VmSize(1, 192, 2 * 1024);
    public static final VmSize MAX = new VmSize(32, 64 * 1024, 1024 * 1024);

    public long memoryBytes() {
        return (long) memoryMib << 20;
    }

    public long diskBytes() {
        return (long) diskMib << 20;
    }

    /** The length must be a whole number of MiB. */
    public VmSize withDisk(long bytes) {
        return new VmSize(cpus, memoryMib, Math.toIntExact(bytes >> 20));
    }
}
