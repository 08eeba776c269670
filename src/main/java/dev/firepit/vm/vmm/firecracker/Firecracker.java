package dev.firepit.vm.vmm.firecracker;

import dev.firepit.base.host.HostInfo;
import dev.firepit.vm.network.Nic;
import dev.firepit.vm.vmm.IdleVmm;
import dev.firepit.vm.vmm.Jail;
import dev.firepit.vm.vmm.JailFile;
import dev.firepit.vm.vmm.RateLimits;
import dev.firepit.vm.vmm.Vm;
import dev.firepit.vm.vmm.VmSize;
import dev.firepit.vm.vmm.Vmm;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Starts Firecracker through its jailer, which adds a mount namespace and a chroot and then drops root. */
public final class Firecracker implements Vmm {
    public static final String NAME = "firecracker";

    private static final String JAILER = "jailer";
    private static final int CONSOLE_BYTES_PER_SECOND = 64 * 1024;

    private final Path firecracker;
    private final Path jailer;
    private final RateLimits limits;
    private final String extraArguments;

    public Firecracker(Path firecracker, Path jailer, RateLimits limits, String extraArguments) {
        this.extraArguments = extraArguments;
        this.firecracker = firecracker;
        this.jailer = jailer;
        this.limits = limits;
    }

    @Override
    public String name() {
        return NAME;
    }

    /** Firecracker's version is left out, because a snapshot is restored by the binary that made it. */
    @Override
    public String compatibility() {
        return "Firecracker on " + HostInfo.cpuClass();
    }

    /**
     * Asynchronous page faults are off, because one that is pending at a capture can hang or crash the restored guest.
     */
    @Override
    public String kernelArguments() {
        return KERNEL_ARGUMENTS + " reboot=k i8042.noaux i8042.nomux i8042.dumbkbd no-kvmapf " + extraArguments;
    }

    @Override
    public Map<String, Path> programs() {
        return Map.of(NAME, firecracker, JAILER, jailer);
    }

    /** The jailer's own layout: base folder, program name, id. */
    @Override
    public Path root(Path folder) {
        return folder.resolve("jail").resolve(NAME).resolve(Jail.idOf(folder)).resolve("root");
    }

    @Override
    public int memoryMode() {
        return 0444;
    }

    @Override
    public boolean isWorthPreparing() {
        return true;
    }

    @Override
    public IdleVmm prepare(Jail jail) throws IOException {
        FirecrackerVm vm = start(jail);
        return new IdleVmm() {
            @Override
            public Vm boot(VmSize size) throws IOException {
                return Firecracker.this.boot(vm, size);
            }

            @Override
            public Vm restore(VmSize size) throws IOException {
                return load(vm);
            }

            @Override
            public void close() {
                vm.close();
            }
        };
    }

    private Vm boot(FirecrackerVm vm, VmSize size) throws IOException {
        vm.put(
                "/machine-config",
                Map.of("vcpu_count", size.cpus(), "mem_size_mib", size.memoryMib(), "track_dirty_pages", true));
        vm.put(
                "/boot-source",
                Map.of(
                        "kernel_image_path", JailFile.KERNEL.fileName(),
                        "initrd_path", JailFile.INITRAMFS.fileName(),
                        "boot_args", kernelArguments()));
        addDrive(vm, "root", JailFile.ROOT_DRIVE);
        addDrive(vm, "tools", JailFile.TOOLS_DRIVE);
        addDrive(vm, "spare", JailFile.SPARE_DRIVE);
        for (Nic nic : Nic.values()) {
            addNic(vm, nic);
        }
        vm.put("/balloon", Map.of("amount_mib", 0, "deflate_on_oom", true, "free_page_reporting", true));
        vm.put("/actions", Map.of("action_type", "InstanceStart"));
        return vm;
    }

    private static Vm load(FirecrackerVm vm) throws IOException {
        var memory = Map.of("backend_type", "File", "backend_path", JailFile.MEMORY.fileName());
        String state = JailFile.STATE.fileName();
        vm.put(
                "/snapshot/load",
                Map.of("snapshot_path", state, "mem_backend", memory, "track_dirty_pages", true, "resume_vm", true));
        return vm;
    }

    @Override
    public Vm attach(Jail jail, VmSize size) {
        return new FirecrackerVm(jail);
    }

    /** The jailer starts inside the VM's network namespace and cgroup, so it is asked for neither. */
    private static FirecrackerVm start(Jail jail) throws IOException {
        for (Nic nic : Nic.values()) {
            jail.network().setTapOwner(nic.tap(), jail.uid());
        }
        jail.startAsRoot(List.of(
                jail.program(JAILER).toString(),
                "--id",
                Jail.idOf(jail.folder()),
                "--exec-file",
                jail.program(NAME).toString(),
                "--uid",
                String.valueOf(jail.uid()),
                "--gid",
                String.valueOf(jail.uid()),
                "--chroot-base-dir",
                jail.folder().resolve("jail").toString(),
                "--",
                "--api-sock",
                JailFile.SOCKET.fileName(),
                "--level",
                "Warning"));
        var vm = new FirecrackerVm(jail);
        vm.put("/serial", Map.of("rate_limiter", perSecond(CONSOLE_BYTES_PER_SECOND)));
        return vm;
    }

    private void addDrive(FirecrackerVm vm, String id, JailFile file) throws IOException {
        var limiter = Map.of("bandwidth", perSecond(limits.diskBytes()), "ops", perSecond(limits.diskOperations()));
        boolean readOnly = file == JailFile.TOOLS_DRIVE;
        var drive = new HashMap<String, Object>(Map.ofEntries(
                Map.entry("drive_id", id),
                Map.entry("path_on_host", file.fileName()),
                Map.entry("is_root_device", false),
                Map.entry("is_read_only", readOnly),
                Map.entry("cache_type", "Writeback"),
                Map.entry("rate_limiter", limiter)));
        if (!readOnly && vm.version().hasDiscard()) {
            drive.put("discard", true);
        }
        vm.put("/drives/" + id, drive);
    }

    private void addNic(FirecrackerVm vm, Nic nic) throws IOException {
        var limiter = Map.of("bandwidth", perSecond(limits.networkBytes()));
        vm.put(
                "/network-interfaces/" + nic.tap(),
                Map.of(
                        "iface_id", nic.tap(),
                        "host_dev_name", nic.tap(),
                        "guest_mac", nic.guestMac(),
                        "rx_rate_limiter", limiter,
                        "tx_rate_limiter", limiter));
    }

    private static Map<String, Long> perSecond(long amount) {
        return Map.of("size", amount, "refill_time", 1000L);
    }
}
