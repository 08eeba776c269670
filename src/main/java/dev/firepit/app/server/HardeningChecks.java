package dev.firepit.app.server;

import dev.firepit.app.server.HostChecks.Finding;
import dev.firepit.app.server.HostChecks.Level;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.settings.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Checks what Firecracker's makers recommend for a host that runs untrusted guests. A server starts without any of it,
 * so each finding is at most a warning.
 */
public final class HardeningChecks {
    private static final String CPU = "/sys/devices/system/cpu/";
    private static final String CONNTRACK = "/proc/sys/net/netfilter/nf_conntrack_";
    private static final int TRACKED_CONNECTIONS_PER_MIB = 16;
    private static final int MAX_CONSOLE_LOG_LEVEL = 4;
    private static final int WRITABLE_BY_OTHERS = 0022;
    private static final int STICKY = 01000;

    private final List<Finding> findings = new ArrayList<>();

    private HardeningChecks() {}

    public static List<Finding> check(Settings settings) {
        var checks = new HardeningChecks();
        checks.memory();
        checks.processor();
        checks.speed();
        checks.firewall();
        checks.connectionTracking();
        checks.paths(settings);
        checks.timers();
        return checks.findings;
    }

    private void memory() {
        advise(
                HostInfo.read("/proc/swaps").lines().count() <= 1,
                "swap is off",
                "swap is on, so guests' memory can reach a disk; run `swapoff -a` and take it out of /etc/fstab");
        advise(
                !HostInfo.read("/sys/kernel/mm/ksm/run").equals("1"),
                "KSM is off",
                "KSM is on, so guests can probe each other's memory; write 2 to /sys/kernel/mm/ksm/run");
        advise(
                Files.exists(Path.of("/sys/devices/system/edac/mc/mc0")),
                "the memory has ECC",
                "the kernel sees no ECC memory; against Rowhammer, use memory with ECC and TRR");
    }

    private void processor() {
        advise(
                !HostInfo.read(CPU + "smt/active").equals("1"),
                "SMT is off",
                "SMT is on, so guests that share a core can spy on each other; boot with nosmt");
        List<String> vulnerabilities = HostFiles.list(Path.of(CPU + "vulnerabilities")).stream()
                .filter(file -> HostInfo.read(file.toString()).startsWith("Vulnerable"))
                .map(file -> String.valueOf(file.getFileName()))
                .sorted()
                .toList();
        advise(
                vulnerabilities.isEmpty(),
                "the kernel and microcode mitigate the CPU's known flaws",
                "the CPU is open to %s; update the kernel and microcode, and boot with mitigations on"
                        .formatted(String.join(", ", vulnerabilities)));
    }

    private void speed() {
        // KVM's threads are moved between cgroups. Linux 6.0 made that slow, and added the option that undoes it.
        if (Cgroups.areAvailable()
                && !HostInfo.read("/proc/sys/kernel/osrelease").startsWith("5.")) {
            advise(
                    HostInfo.read("/proc/self/mounts")
                            .lines()
                            .anyMatch(line -> line.matches(".* cgroup2 .*favordynmods.*")),
                    "cgroups favour quick changes",
                    "cgroups slow each VM's start; run `mount -o remount,favordynmods /sys/fs/cgroup` after each boot");
        }
        String level = HostInfo.read("/proc/sys/kernel/printk").split("\\s", 2)[0];
        advise(
                level.matches("[0-%d]".formatted(MAX_CONSOLE_LOG_LEVEL)),
                "the kernel's console is quiet",
                "the kernel logs to its console, which slows each VM's start; boot with quiet loglevel=1");
    }

    private void firewall() {
        advise(
                dropsByDefault(),
                "the firewall drops what it doesn't name",
                "no nftables chain drops incoming traffic by default; admit only SSH and the API's port");
    }

    private static boolean dropsByDefault() {
        try {
            return Subprocess.run("nft", "list", "chains")
                    .lines()
                    .anyMatch(line -> line.matches(".*hook input.*policy drop.*"));
        } catch (FirepitException e) {
            return false;
        }
    }

    /** The gateway's connections fill the table of a firewall that tracks them, and the kernel then drops new ones. */
    private void connectionTracking() {
        String size = HostInfo.read(CONNTRACK + "max");
        boolean tracks = HostInfo.read(CONNTRACK + "count").matches("[1-9]\\d*") && size.matches("[1-9]\\d*");
        long wanted = HostInfo.totalMemoryMib() * TRACKED_CONNECTIONS_PER_MIB;
        advise(
                !tracks || Long.parseLong(size) >= wanted,
                "connection tracking is off, or its table suits the host's memory",
                "the firewall can track only %s connections, which sandboxes can use up; set the sysctl net.netfilter.nf_conntrack_max to %d"
                        .formatted(size, wanted));
    }

    private void paths(Settings settings) {
        Optional<Path> loose = Stream.concat(
                        Stream.of(
                                settings.folders().dataDir(), settings.folders().cacheDir()),
                        settings.firecracker().dir().stream())
                .flatMap(folder -> Stream.iterate(folder, Objects::nonNull, Path::getParent))
                .filter(HardeningChecks::isOpenToOthers)
                .findFirst();
        advise(
                loose.isEmpty(),
                "only root can change Firepit's folders",
                "others than root can change %s; give it to root, and run `chmod go-w` on it"
                        .formatted(loose.orElse(Path.of(""))));
    }

    private static boolean isOpenToOthers(Path path) {
        try {
            int mode = (int) Files.getAttribute(path, "unix:mode");
            return (int) Files.getAttribute(path, "unix:uid") != 0
                    || ((mode & WRITABLE_BY_OTHERS) != 0 && (mode & STICKY) == 0);
        } catch (IOException e) {
            // It is made later, by root.
            return false;
        }
    }

    private void timers() {
        var loose = new ArrayList<>(Cgroups.unconfinedTimerThreads());
        if (!loose.isEmpty()) {
            // The timer thread of a new VM is confined only when the server's periodic job next runs.
            LockSupport.parkNanos(Duration.ofSeconds(5).toNanos());
            loose.retainAll(Cgroups.unconfinedTimerThreads());
        }
        advise(
                loose.isEmpty(),
                "no timer thread of KVM is outside the VMs' cgroups",
                "%d timer threads of KVM have no CPU limit; start the server, on cgroup v2".formatted(loose.size()));
    }

    private void advise(boolean met, String okText, String advice) {
        findings.add(met ? new Finding(Level.OK, okText) : new Finding(Level.WARNING, advice));
    }
}
