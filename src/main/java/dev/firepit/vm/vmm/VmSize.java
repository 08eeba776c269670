package dev.firepit.vm.vmm;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.nio.file.Path;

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

    /** Whether a VM of this size can take the other without a boot. */
    public boolean differsOnlyInDisk(VmSize other) {
        return cpus == other.cpus && memoryMib == other.memoryMib;
    }

    /** This size, with a disk that is at least as long as the image. */
    public VmSize holding(Path disk) {
        return withDisk(Math.max(diskBytes(), Math.min(disk.toFile().length(), MAX.diskBytes())));
    }

    /** The length must be a whole number of MiB. */
    public VmSize withDisk(long bytes) {
        return new VmSize(cpus, memoryMib, Math.toIntExact(bytes >> 20));
    }
}
