package dev.firepit.vmm;

import io.quarkus.runtime.annotations.RegisterForReflection;

/** A VM's shape, which a snapshot fixes. */
@RegisterForReflection
public record Size(int cpus, int memoryMib, int diskMib) {
    public static final Size DEFAULT = new Size(1, 512, 10 * 1024);
    public static final Size SMALLEST = new Size(1, 192, 2 * 1024);
    public static final Size LARGEST = new Size(32, 64 * 1024, 1024 * 1024);

    public long memoryBytes() {
        return (long) memoryMib << 20;
    }

    public long diskBytes() {
        return (long) diskMib << 20;
    }

    /** The length must be a whole number of MiB. */
    public Size withDisk(long bytes) {
        return new Size(cpus, memoryMib, Math.toIntExact(bytes >> 20));
    }
}
