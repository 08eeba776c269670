package dev.firepit.app.server;

import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.host.NetNamespace;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Traces;
import dev.firepit.build.oci.RegistryMirror;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.http.core.SandboxDomain;
import dev.firepit.vm.image.GuestImages;
import dev.firepit.vm.network.Slot;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.vm.vmm.qemu.Qemu;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Checks that a host has what a server needs, without changing the host. */
public final class HostChecks {
    private static final long MIB = 1 << 20;
    private static final long MIN_FREE_DISK_MIB = 4096;

    public enum Level {
        OK,
        WARNING,
        FAULT
    }

    /** The result of one check. Its text is one sentence, which ends with the fix unless all is well. */
    public record Finding(Level level, String text) {}

    private final Settings settings;
    private final List<Finding> findings = new ArrayList<>();

    private HostChecks(Settings settings) {
        this.settings = settings;
    }

    public static List<Finding> run(Settings settings) {
        var checks = new HostChecks(settings);
        Finding settingsFinding = settings(settings);
        checks.findings.add(settingsFinding);
        if (settingsFinding.level == Level.FAULT) {
            return checks.findings;
        }
        checks.machine();
        checks.vmm();
        checks.programs();
        checks.kernel();
        checks.network();
        checks.disk();
        return checks.findings;
    }

    /** Finds the first setting that would be wrong on any host. */
    public static Finding settings(Settings settings) {
        try {
            settings.checkAll();
            HostSetup.usesFirecracker(settings);
            GatewayFactory.validateSettings(settings);
            var _ = Traces.collector(settings);
            var _ = ListenAddress.of(settings);
            var _ = PemFiles.of(settings);
            var _ = new SandboxDomain(settings);
            var _ = DatabaseUrl.of(settings);
            var _ = RegistryMirror.allOf(settings);
            return new Finding(Level.OK, "the settings are sound");
        } catch (FirepitException e) {
            return new Finding(Level.FAULT, e.getMessage());
        }
    }

    /**
     * Reports a fault if other machines could reach a server that has fallen back to emulation without being asked to.
     * Only a server that serves needs this check.
     */
    public static Optional<Finding> unaskedEmulation(Settings settings) {
        if (HostSetup.usesFirecracker(settings) || settings.vm().vmm().equals(Qemu.NAME)) {
            return Optional.empty();
        }
        var listen = ListenAddress.of(settings);
        if (listen.isLoopback()) {
            return Optional.empty();
        }
        return Optional.of(new Finding(
                Level.FAULT,
                ("this CPU has no hardware virtualisation, and emulation is no security boundary for a server that %s;"
                                + " turn virtualisation on in the firmware, or set FIREPIT_VMM=qemu (firepit.vmm) to emulate all the same")
                        .formatted(listen.widened() ? "serves a fleet" : "listens on " + listen.host())));
    }

    /** A missing image is only a warning, since the first server builds it. */
    public static Finding image(Settings settings) {
        return new GuestImages(settings).isBuilt()
                ? new Finding(Level.OK, "the guest image is built")
                : new Finding(
                        Level.WARNING,
                        "the guest image isn't built yet; the first sandbox builds it, or run `%s`"
                                .formatted(Hint.command("setup")));
    }

    private void machine() {
        require(HostInfo.isRoot(), "running as root", HostSetup.NOT_ROOT);
        require("amd64".equals(System.getProperty("os.arch")), "the CPU is x86-64", "this needs an x86-64 machine");
        long memory = HostMemory.find().totalMib();
        long needed = VmSize.DEFAULT.memoryMib() + HostMemory.reserveMib(settings, memory);
        require(
                memory >= needed,
                "the host has %d MiB of memory".formatted(memory),
                ("the host has %d MiB of memory and one sandbox needs %d;"
                                + " add memory, or lower FIREPIT_MEMORY_RESERVE_MIB")
                        .formatted(memory, needed));
    }

    private void vmm() {
        if (!HostSetup.usesFirecracker(settings)) {
            findings.add(new Finding(
                    Level.WARNING,
                    "VMs run under QEMU's emulation, which is slow and not a security boundary;"
                            + " for untrusted code use Firecracker, on a host with hardware virtualisation"));
        } else if (HostInfo.hasHardwareVirtualisation()) {
            require(
                    Files.exists(Path.of("/dev/kvm")),
                    "VMs run under Firecracker, on KVM",
                    "/dev/kvm is missing; turn virtualisation on in the firmware and load kvm_intel or kvm_amd,"
                            + " or set FIREPIT_VMM=qemu");
        } else {
            findings.add(new Finding(
                    Level.FAULT,
                    "Firecracker needs KVM, and this CPU has no vmx or svm flag; turn virtualisation on in the firmware,"
                            + " or set FIREPIT_VMM=qemu (firepit.vmm) to emulate"));
        }
    }

    private void programs() {
        var packages = new TreeMap<>(Map.of(
                "ip", "iproute2",
                "nft", "nftables",
                "mkfs.btrfs", "btrfs-progs",
                "losetup", "mount",
                "nsenter", "util-linux"));
        packages.putAll(Map.of("bwrap", "bubblewrap", "skopeo", "skopeo", "umoci", "umoci", "mkfs.ext4", "e2fsprogs"));
        if (!HostSetup.usesFirecracker(settings)) {
            packages.put(Qemu.PROGRAM, "qemu-system-x86");
        }
        packages.keySet().removeIf(program -> Subprocess.find(program).isPresent());
        require(
                packages.isEmpty(),
                "the host's programs are installed",
                "the host lacks %s; run `apt-get install -y %s`"
                        .formatted(String.join(", ", packages.keySet()), String.join(" ", packages.values())));
    }

    private void kernel() {
        require(
                Files.exists(Path.of("/dev/net/tun")),
                "tap devices are available",
                "/dev/net/tun is missing; run `modprobe tun`, or pass the device into this container");
        if (HostInfo.isRoot()) {
            require(
                    canMakeNamespace(),
                    "network namespaces are available",
                    "network namespaces are refused here; run on the host itself, or in a privileged container");
        }
        findings.add(
                Cgroups.areAvailable()
                        ? new Finding(Level.OK, "cgroup v2 can limit each VM")
                        : new Finding(Level.WARNING, NO_CGROUPS));
    }

    static final String NO_CGROUPS = "without cgroup v2, VMMs run with no CPU or memory limits;"
            + " boot the host with systemd.unified_cgroup_hierarchy=1";

    private static boolean canMakeNamespace() {
        try (var _ = NetNamespace.create()) {
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private void network() {
        if (settings.egress().proxy().isEmpty()
                && Stream.of("https_proxy", "HTTPS_PROXY").anyMatch(System.getenv()::containsKey)) {
            findings.add(new Finding(
                    Level.WARNING,
                    "this host uses a proxy, and sandboxes' traffic doesn't; if it must, set FIREPIT_EGRESS_PROXY"));
        }
    }

    /** Only {@code doctor} runs this check. A server finds the same fault when it makes its first VM. */
    public static Finding slot() {
        try (var _ = Slot.create()) {
            return new Finding(Level.OK, "a VM's network can be made, apart from the host's routes and firewall");
        } catch (FirepitException e) {
            return new Finding(
                    Level.FAULT, e.getMessage() + "; the kernel needs nftables with nft_tproxy and nft_reject_inet");
        }
    }

    /**
     * Too little space is a fault only before the first start. Later, a server must start so that sandboxes can be
     * deleted.
     */
    private void disk() {
        Path data = settings.folders().dataDir();
        Path existing = data;
        while (!Files.exists(existing)) {
            existing = existing.resolve("..").normalize();
        }
        long free = existing.toFile().getUsableSpace() / MIB;
        boolean started = new DataFolder(data).hasServed();
        String text = "%d MiB are free for %s".formatted(free, data);
        findings.add(
                free >= MIN_FREE_DISK_MIB
                        ? new Finding(Level.OK, text)
                        : new Finding(
                                started ? Level.WARNING : Level.FAULT,
                                "%s; free %d, or set FIREPIT_DATA_DIR to a larger disk"
                                        .formatted(text, MIN_FREE_DISK_MIB)));
    }

    private void require(boolean met, String okText, String fault) {
        findings.add(met ? new Finding(Level.OK, okText) : new Finding(Level.FAULT, fault));
    }
}
