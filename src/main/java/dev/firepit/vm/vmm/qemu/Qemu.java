package dev.firepit.vm.vmm.qemu;

import static dev.firepit.vm.vmm.JailFile.INITRAMFS;
import static dev.firepit.vm.vmm.JailFile.KERNEL;
import static dev.firepit.vm.vmm.JailFile.MEMORY;
import static dev.firepit.vm.vmm.JailFile.ROOT_DRIVE;
import static dev.firepit.vm.vmm.JailFile.SOCKET;
import static dev.firepit.vm.vmm.JailFile.SPARE_DRIVE;
import static dev.firepit.vm.vmm.JailFile.STATE;
import static dev.firepit.vm.vmm.JailFile.TOOLS_DRIVE;

import dev.firepit.base.host.FileHandle;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Subprocess;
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
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Starts QEMU unprivileged and under its seccomp sandbox, with the taps already open. */
public final class Qemu implements Vmm {
    public static final String NAME = "qemu";
    public static final String PROGRAM = "qemu-system-x86_64";

    private final Path program = Subprocess.require(PROGRAM);
    private final String release = Subprocess.run(program, "--version").replaceAll("(?s)^.*?(\\d+\\.\\d+).*", "$1");
    private final RateLimits limits;

    public Qemu(RateLimits limits) {
        this.limits = limits;
    }

    @Override
    public String name() {
        return NAME;
    }

    /**
     * QEMU's version is included because the machine type is not versioned, and the CPU because the guest's clock runs
     * at its rate.
     */
    @Override
    public String compatibility() {
        return "QEMU %s on %s".formatted(release, HostInfo.cpuClass());
    }

    /** QEMU caches translated code by address, so with random ones it would translate libc again for each process. */
    @Override
    public String kernelArguments() {
        // QEMU 7.2's cmpxchg16b can leave garbage in the flags, and about one start in 2,500 then died in the kernel's
        // allocator. Programs still see the instruction.
        return KERNEL_ARGUMENTS + " reboot=t mitigations=off norandmaps no_timer_check tsc=reliable clearcpuid=cx16";
    }

    @Override
    public Map<String, Path> programs() {
        return Map.of();
    }

    @Override
    public Path root(Path folder) {
        return folder.resolve("jail");
    }

    /** Before 8.2, QEMU opens the file for writing even though it maps it privately. */
    @Override
    public int memoryMode() {
        return 0666;
    }

    /** QEMU can't be started in advance, because its command line contains the guest's size and memory file. */
    @Override
    public boolean isWorthPreparing() {
        return false;
    }

    @Override
    public IdleVmm prepare(Jail jail) {
        return new IdleVmm() {
            @Override
            public Vm boot(VmSize size) throws IOException {
                return Qemu.this.boot(jail, size);
            }

            @Override
            public Vm restore(VmSize size) throws IOException {
                return start(jail, size, "-incoming", "fd:5");
            }
        };
    }

    private Vm boot(Jail jail, VmSize size) throws IOException {
        // An empty file, mapped privately like a snapshot's, so that changed pages are found in one way.
        HostFiles.setLength(jail.path(MEMORY), size.memoryBytes());
        HostFiles.setOwner(jail.path(MEMORY), jail.uid());
        // Tell the kernel its clock rate, because an emulated guest hangs while it calibrates the clock.
        String arguments = kernelArguments() + " tsc_early_khz=" + HostInfo.timeStampKhz();
        return start(jail, size, "-kernel", KERNEL.fileName(), "-initrd", INITRAMFS.fileName(), "-append", arguments);
    }

    @Override
    public Vm attach(Jail jail, VmSize size) {
        return new QemuVm(jail, size);
    }

    private Vm start(Jail jail, VmSize size, String... source) throws IOException {
        var argv = new ArrayList<>(List.of(program.toString()));
        argv.addAll(machine(size));
        argv.addAll(List.of(source));
        boolean incoming = argv.contains("-incoming");
        try (var user = jail.network().openTap(Nic.USER.tap());
                var control = jail.network().openTap(Nic.CONTROL.tap());
                var state = FileHandle.openForReading(incoming ? jail.path(STATE) : Path.of("/dev/null"))) {
            jail.start(argv, List.of(user, control, state));
        }
        return attach(jail, size);
    }

    private List<String> machine(VmSize size) {
        var argv = new ArrayList<>(List.of("-nodefaults", "-no-user-config", "-no-reboot"));
        add(argv, "-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny");
        add(argv, "-machine", "microvm,acpi=on,rtc=on,pcie=off,usb=off,memory-backend=ram,suppress-vmdesc=on");
        add(argv, "-accel", "tcg,tb-size=64");
        // With erms and fsrm, a guest copies and clears memory by string instructions, which QEMU runs a byte at a
        // time.
        add(argv, "-cpu", "max,-la57,-erms,-fsrm");
        add(argv, "-smp", String.valueOf(size.cpus()));
        add(argv, "-m", size.memoryMib() + "M");
        add(
                argv,
                "-object",
                "memory-backend-file,id=ram,share=off,size=%dM,mem-path=%s"
                        .formatted(size.memoryMib(), MEMORY.fileName()));
        add(argv, "-global", "migration.send-configuration=off");
        add(argv, "-global", "virtio-mmio.force-legacy=false");
        add(argv, "-display", "none");
        add(argv, "-chardev", "stdio,id=console,signal=off");
        add(argv, "-serial", "chardev:console");
        add(argv, "-qmp", "unix:" + SOCKET.fileName() + ",server=on,wait=off");
        addDrive(argv, "root", ROOT_DRIVE, "discard=unmap");
        addDrive(argv, "tools", TOOLS_DRIVE, "readonly=on");
        addDrive(argv, "spare", SPARE_DRIVE, "discard=unmap");
        addNic(argv, Nic.USER, 3);
        addNic(argv, Nic.CONTROL, 4);
        return argv;
    }

    private void addDrive(List<String> argv, String id, JailFile file, String option) {
        add(
                argv,
                "-drive",
                "if=none,id=%s,file=%s,format=raw,file.locking=off,werror=report,%s,"
                                .formatted(id, file.fileName(), option)
                        + "throttling.bps-total=%d,throttling.iops-total=%d"
                                .formatted(limits.diskBytes(), limits.diskOperations()));
        add(argv, "-device", "virtio-blk-device,drive=" + id);
    }

    private static void addNic(List<String> argv, Nic nic, int descriptor) {
        add(argv, "-netdev", "tap,id=%s,fd=%d".formatted(nic.tap(), descriptor));
        add(argv, "-device", "virtio-net-device,netdev=%s,mac=%s".formatted(nic.tap(), nic.guestMac()));
    }

    private static void add(List<String> argv, String option, String value) {
        argv.add(option);
        argv.add(value);
    }
}
