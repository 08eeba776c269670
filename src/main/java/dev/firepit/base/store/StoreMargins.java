package dev.firepit.base.store;

import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import java.util.OptionalInt;

/**
 * How much of the store stays free, in bytes. A margin that isn't set follows from how fast the host's guests can write
 * together, which is one drive's rate limit for each CPU.
 *
 * @param floor below this much free space, new work is refused
 * @param step the least by which a loop file grows
 * @param initialLength the length of a new loop file
 * @param maxLength the length beyond which a loop file doesn't grow
 */
public record StoreMargins(long floor, long step, long initialLength, long maxLength) {
    private static final long MIB = 1 << 20;
    private static final long MIN_DEFAULT_FLOOR = 1024 * MIB;

    /** A host with many CPUs and a small disk must still be able to use most of that disk. */
    private static final int MAX_FLOOR_DIVISOR = 20;

    /** The margins of the store in a data folder, which must exist. */
    public static StoreMargins of(Settings settings) {
        return of(
                settings,
                HostInfo.cpus(),
                DataFolder.of(settings).root().toFile().getTotalSpace());
    }

    static StoreMargins of(Settings settings, int cpus, long diskBytes) {
        long maxLength = settings.store().maxMib() == 0
                ? Long.MAX_VALUE
                : settings.store().maxMib() * MIB;
        long writtenInHalfASecond = cpus * (settings.limits().diskMibPerSecond() * MIB) / 2;
        long affordable = Math.min(diskBytes, maxLength) / MAX_FLOOR_DIVISOR;
        long floor = Math.max(MIN_DEFAULT_FLOOR, Math.min(writtenInHalfASecond, affordable) / MIB * MIB);
        OptionalInt stepMib = settings.store().stepMib();
        return new StoreMargins(
                bytesOr(settings.store().floorMib(), floor),
                bytesOr(stepMib, 2 * floor),
                bytesOr(stepMib, 2 * MIN_DEFAULT_FLOOR),
                maxLength);
    }

    private static long bytesOr(OptionalInt mib, long fallback) {
        return mib.isPresent() ? mib.getAsInt() * MIB : fallback;
    }

    /**
     * A loop file grows when less than this is free, which is before it reaches the floor even if the step is small.
     */
    long headroom() {
        return Math.max(step, floor + step / 2);
    }
}
