package dev.firepit.host;

import dev.firepit.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** One cgroup v2 group per VM, under a parent of ours. Where the host has no such controllers, there are none. */
public final class Cgroups {
    private static final Path ROOT = Path.of("/sys/fs/cgroup");
    private static final Path PARENT = ROOT.resolve("firepit");
    private static final List<String> CONTROLLERS = List.of("cpu", "memory", "pids");
    private static final int PERIOD_MICROS = 100_000;
    private static final int MOST_REMOVAL_TRIES = 1000;

    public record Limits(int cpus, long memoryMib, int threads) {}

    private final boolean enabled;

    private Cgroups(boolean enabled) {
        this.enabled = enabled;
    }

    public static boolean areOffered() {
        try {
            String offered = Files.readString(ROOT.resolve("cgroup.controllers"));
            return List.of(offered.strip().split(" ", -1)).containsAll(CONTROLLERS);
        } catch (IOException e) {
            return false;
        }
    }

    public static Cgroups open() {
        try {
            if (areOffered()) {
                makeParent();
                return new Cgroups(true);
            }
        } catch (IOException e) {
            // A container's root group holds processes, and so can't hand controllers down.
            removeParentIfEmpty();
        }
        return new Cgroups(false);
    }

    private static void makeParent() throws IOException {
        Files.createDirectories(PARENT);
        for (Path group : List.of(ROOT, PARENT)) {
            Files.writeString(group.resolve("cgroup.subtree_control"), "+" + String.join(" +", CONTROLLERS));
        }
    }

    public boolean areEnabled() {
        return enabled;
    }

    public Optional<Path> create(String name, Limits limits) throws IOException {
        if (!enabled) {
            return Optional.empty();
        }
        if (!Files.exists(PARENT)) {
            // The server of another data folder took it away as it left.
            makeParent();
        }
        Path group = Files.createDirectory(PARENT.resolve(name));
        Files.writeString(group.resolve("cpu.max"), limits.cpus * PERIOD_MICROS + " " + PERIOD_MICROS);
        Files.writeString(group.resolve("memory.max"), limits.memoryMib + "M");
        Files.writeString(group.resolve("pids.max"), String.valueOf(limits.threads));
        return Optional.of(group);
    }

    /** KVM's own threads leave a group a moment after the VMM does, so a busy one is tried again. */
    public static void remove(String name) {
        for (int tries = 1; ; tries++) {
            try {
                Files.deleteIfExists(PARENT.resolve(name));
                return;
            } catch (IOException e) {
                if (tries == MOST_REMOVAL_TRIES) {
                    throw FirepitException.couldNot("remove the cgroup " + name, e);
                }
                LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
            }
        }
    }

    public static void removeParentIfEmpty() {
        try {
            Files.deleteIfExists(PARENT);
        } catch (IOException e) {
            // Another data folder's VMs are in it.
        }
    }
}
