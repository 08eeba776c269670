package dev.firepit.base.host;

import dev.firepit.base.error.FirepitException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Makes one cgroup v2 group for each VM, under the unit that systemd delegates for them, or else under a parent group
 * of Firepit's own. On a host without the needed controllers, no groups are made.
 */
public final class Cgroups {
    private static final Path ROOT = Path.of("/sys/fs/cgroup");
    private static final Path DELEGATED = ROOT.resolve("system.slice/firepit-vms.service");
    private static final Path OWN = ROOT.resolve("firepit");
    private static final String TIMERS = "timers";
    private static final List<String> CONTROLLERS = List.of("cpu", "memory", "pids");
    private static final int PERIOD_MICROS = 100_000;
    private static final String TIMERS_CPU_MAX = PERIOD_MICROS / 4 + " " + PERIOD_MICROS;
    private static final int MAX_REMOVAL_ATTEMPTS = 1000;

    public record Limits(int cpus, long memoryMib, int threads) {}

    private final boolean enabled;

    private Cgroups(boolean enabled) {
        this.enabled = enabled;
    }

    public static boolean areAvailable() {
        try {
            String offered = Files.readString(ROOT.resolve("cgroup.controllers"));
            return List.of(offered.strip().split(" ", -1)).containsAll(CONTROLLERS);
        } catch (IOException e) {
            return false;
        }
    }

    public static Cgroups open() {
        try {
            if (areAvailable()) {
                makeParent();
                return new Cgroups(true);
            }
        } catch (IOException e) {
            // A container's root group holds processes, and so can't enable controllers for its children.
            removeParentIfEmpty();
        }
        return new Cgroups(false);
    }

    private static Path parent() {
        return Files.exists(DELEGATED) ? DELEGATED : OWN;
    }

    /** The groups that contain every VM's group, whose limits therefore apply to all VMs together. */
    static List<Path> aboveVms() {
        return Stream.iterate(parent(), group -> group.startsWith(ROOT), Path::getParent)
                .toList();
    }

    private static void makeParent() throws IOException {
        if (!Files.exists(DELEGATED)) {
            enableControllers(ROOT);
            enableControllers(Files.createDirectories(OWN));
            return;
        }
        // A group that holds a process can't enable controllers for its children. The unit has one process that keeps
        // it alive, so that is moved to a child group.
        Path keepAliveGroup = Files.createDirectories(DELEGATED.resolve("keeper"));
        for (String pid : Files.readAllLines(DELEGATED.resolve("cgroup.procs"))) {
            Files.writeString(keepAliveGroup.resolve("cgroup.procs"), pid);
        }
        enableControllers(DELEGATED);
    }

    private static void enableControllers(Path group) throws IOException {
        Files.writeString(group.resolve("cgroup.subtree_control"), "+" + String.join(" +", CONTROLLERS));
    }

    /**
     * KVM gives each VM a kernel thread for its interval timer, outside the VMM's group, and a guest can keep it busy.
     * Their names don't tell whose they are, since every VMM is its namespace's process 1, so they share one small
     * group.
     */
    public void confineTimerThreads() {
        for (String pid : enabled ? unconfinedTimerThreads() : List.<String>of()) {
            try {
                Path group = Files.createDirectories(parent().resolve(TIMERS));
                // The kernel checks a write to this file against every group on the host.
                if (!Files.readString(group.resolve("cpu.max")).strip().equals(TIMERS_CPU_MAX)) {
                    Files.writeString(group.resolve("cpu.max"), TIMERS_CPU_MAX);
                }
                Files.writeString(group.resolve("cgroup.procs"), pid);
            } catch (IOException e) {
                if (Files.exists(Path.of("/proc", pid))) {
                    throw FirepitException.couldNot("confine KVM's timer thread " + pid, e);
                }
            }
        }
    }

    public static List<String> unconfinedTimerThreads() {
        // One read rules out those that are confined, of which there may be thousands.
        Set<String> confined = Set.copyOf(HostInfo.read(parent().resolve(TIMERS) + "/cgroup.procs")
                .lines()
                .toList());
        return Stream.of(HostInfo.read("/proc/2/task/2/children").split(" ", -1))
                .filter(pid -> !pid.isEmpty()
                        && !confined.contains(pid)
                        && HostInfo.read("/proc/" + pid + "/comm").equals("kvm-pit/1"))
                .filter(pid -> HostInfo.read("/proc/" + pid + "/cgroup").equals("0::/"))
                .toList();
    }

    public boolean areEnabled() {
        return enabled;
    }

    public Optional<Path> create(String name, Limits limits) throws IOException {
        if (!enabled) {
            return Optional.empty();
        }
        if (!Files.exists(parent())) {
            // The server of another data folder removed the parent when it stopped.
            makeParent();
        }
        Path group = Files.createDirectory(parent().resolve(name));
        limit(group, limits);
        return Optional.of(group);
    }

    public static void limit(Path group, Limits limits) throws IOException {
        Files.writeString(group.resolve("cpu.max"), limits.cpus * PERIOD_MICROS + " " + PERIOD_MICROS);
        Files.writeString(group.resolve("memory.max"), limits.memoryMib + "M");
        Files.writeString(group.resolve("pids.max"), String.valueOf(limits.threads));
    }

    /** KVM's own threads leave a group a moment after the VMM does, so a busy one is tried again. */
    public static void remove(String name) {
        for (int tries = 1; ; tries++) {
            try {
                Files.deleteIfExists(parent().resolve(name));
                return;
            } catch (IOException e) {
                if (tries == MAX_REMOVAL_ATTEMPTS) {
                    throw FirepitException.couldNot("remove the cgroup " + name, e);
                }
                LockSupport.parkNanos(Duration.ofMillis(10).toNanos());
            }
        }
    }

    public static void removeParentIfEmpty() {
        try {
            Files.deleteIfExists(OWN.resolve(TIMERS));
            Files.deleteIfExists(OWN);
        } catch (IOException e) {
            // Another data folder's VMs are in it.
        }
    }
}
