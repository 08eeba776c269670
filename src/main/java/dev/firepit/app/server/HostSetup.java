package dev.firepit.app.server;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.settings.Settings;
import dev.firepit.vm.image.FirecrackerRelease;
import dev.firepit.vm.image.GuestImage;
import dev.firepit.vm.image.GuestImages;
import dev.firepit.vm.vmm.RateLimits;
import dev.firepit.vm.vmm.Vmm;
import dev.firepit.vm.vmm.firecracker.Firecracker;
import dev.firepit.vm.vmm.qemu.Qemu;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * The VMM and the guest image, which a server needs from outside its data folder, and the results of the host checks.
 */
public record HostSetup(Vmm vmm, GuestImage image, List<HostChecks.Finding> findings) {
    static final String NOT_ROOT = "this needs root, to make namespaces and mounts; run it again with sudo";

    /** Checks the host, then builds or downloads whatever the cache lacks. */
    public static HostSetup prepare(Settings settings, Consumer<String> progress) {
        List<HostChecks.Finding> findings = HostChecks.run(settings);
        for (var finding : findings) {
            if (finding.level() == HostChecks.Level.FAULT) {
                throw new FirepitException(HOST_FAULT, finding.text());
            }
        }
        return new HostSetup(vmm(settings, progress), new GuestImages(settings).ensure(progress), findings);
    }

    HostSetup withVmm(UnaryOperator<Vmm> replace) {
        return new HostSetup(replace.apply(vmm), image, findings);
    }

    public static void requireRoot() {
        if (!HostInfo.isRoot()) {
            throw new FirepitException(HOST_FAULT, NOT_ROOT);
        }
    }

    static boolean usesFirecracker(Settings settings) {
        return switch (settings.vm().vmm()) {
            case Firecracker.NAME -> true;
            case Qemu.NAME -> false;
            case "auto" -> HostInfo.hasHardwareVirtualisation();
            default -> throw settings.refuse("vmm", "auto, firecracker or qemu");
        };
    }

    private static Vmm vmm(Settings settings, Consumer<String> progress) {
        var limits = RateLimits.of(settings);
        if (!usesFirecracker(settings)) {
            return new Qemu(limits);
        }
        var binaries = FirecrackerRelease.ensure(settings, progress);
        return new Firecracker(
                binaries.firecracker(),
                binaries.jailer(),
                limits,
                settings.firecracker().kernelArguments().orElse(""));
    }
}
