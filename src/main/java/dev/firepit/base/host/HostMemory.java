package dev.firepit.base.host;

import dev.firepit.base.settings.Settings;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Measures the memory that VMs can use: the host's, or less if a cgroup above theirs has a limit. File pages that are
 * mapped don't count as available, although the kernel could evict them. They hold the memory that guests share with
 * their snapshots, so evicting them would only make the guests thrash.
 */
public final class HostMemory {
    private static final long MIN_DEFAULT_RESERVE_MIB = 512;
    private static final int DEFAULT_RESERVE_DIVISOR = 32;

    private final Path meminfo;
    private final Optional<Path> limitedGroup;
    private final long totalBytes;

    /** @param groups the cgroups that contain every VM */
    HostMemory(Path meminfo, List<Path> groups) {
        this.meminfo = meminfo;
        long total = figure(read(meminfo), "MemTotal:") << 10;
        Optional<Path> tightest = Optional.empty();
        for (Path group : groups) {
            for (String file : List.of("memory.max", "memory.high")) {
                String limit = HostInfo.read(group.resolve(file).toString());
                if (limit.matches("\\d+") && Long.parseLong(limit) < total) {
                    total = Long.parseLong(limit);
                    tightest = Optional.of(group);
                }
            }
        }
        limitedGroup = tightest;
        totalBytes = total;
    }

    /** Reads the limits as they are now. */
    public static HostMemory find() {
        return new HostMemory(Path.of("/proc/meminfo"), Cgroups.aboveVms());
    }

    /** The memory that is kept from guests on a host of this size. */
    public static long reserveMib(Settings settings, long totalMib) {
        var given = settings.memory().reserveMib();
        return given.isPresent()
                ? given.getAsInt()
                : Math.max(MIN_DEFAULT_RESERVE_MIB, totalMib / DEFAULT_RESERVE_DIVISOR);
    }

    public long totalMib() {
        return totalBytes >> 20;
    }

    public long availableMib() {
        long available =
                Math.min(availableOnHost(), limitedGroup.map(this::availableIn).orElse(Long.MAX_VALUE));
        return Math.max(0, available) >> 20;
    }

    /** The file that changes whenever the VMs together run into their cgroup's limit, if there is one. */
    public Optional<Path> limitEvents() {
        return limitedGroup.map(group -> group.resolve("memory.events.local"));
    }

    private long availableOnHost() {
        String figures = read(meminfo);
        // Mapped also counts shared memory, which MemAvailable has already left out.
        long cached = figure(figures, "Active(file):") + figure(figures, "Inactive(file):");
        return (figure(figures, "MemAvailable:") - Math.min(figure(figures, "Mapped:"), cached)) << 10;
    }

    private long availableIn(Path group) {
        String figures = read(group.resolve("memory.stat"));
        long cached = figure(figures, "active_file ") + figure(figures, "inactive_file ");
        long evictable = Math.max(0, cached - figure(figures, "file_mapped ")) + figure(figures, "slab_reclaimable ");
        return totalBytes - figure(read(group.resolve("memory.current")), "") + evictable;
    }

    /** Reads a file with a newline at each end, so that every line has one before and after it. */
    private static String read(Path file) {
        return "\n" + HostInfo.read(file.toString()) + "\n";
    }

    /** Returns the number on the line that starts with the label, or 0 if there is none. */
    private static long figure(String lines, String label) {
        int line = lines.indexOf("\n" + label);
        if (line < 0) {
            return 0;
        }
        int start = line + 1 + label.length();
        String number = lines.substring(start, lines.indexOf('\n', start))
                .replace("kB", "")
                .strip();
        return number.isEmpty() ? 0 : Long.parseLong(number);
    }
}
