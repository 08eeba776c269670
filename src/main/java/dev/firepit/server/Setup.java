package dev.firepit.server;

import static dev.firepit.error.ErrorCode.HOST_FAULT;

import dev.firepit.error.FirepitException;
import dev.firepit.host.HostInfo;
import dev.firepit.image.FirecrackerRelease;
import dev.firepit.image.GuestImage;
import dev.firepit.image.GuestImages;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.vmm.RateLimits;
import dev.firepit.vmm.Vmm;
import dev.firepit.vmm.firecracker.Firecracker;
import dev.firepit.vmm.qemu.Qemu;
import java.util.List;
import java.util.function.Consumer;

/** What a server needs from outside its data folder. */
public record Setup(Vmm vmm, GuestImage image, List<HostChecks.Finding> findings) {
    static final String NOT_ROOT = "this needs root, to make namespaces and mounts; run it again with sudo";

    /** Checks the host, then builds or downloads whatever the cache lacks. */
    public static Setup prepare(Settings settings, Consumer<String> progress) {
        List<HostChecks.Finding> findings = HostChecks.run(settings);
        for (var finding : findings) {
            if (finding.level() == HostChecks.Level.FAULT) {
                throw new FirepitException(HOST_FAULT, finding.text());
            }
        }
        return new Setup(vmm(settings, progress), new GuestImages(settings).ensure(progress), findings);
    }

    public static void requireRoot() {
        if (!HostInfo.isRoot()) {
            throw new FirepitException(HOST_FAULT, NOT_ROOT);
        }
    }

    static boolean usesFirecracker(Settings settings) {
        return switch (settings.text(Setting.VMM)) {
            case Firecracker.NAME -> true;
            case Qemu.NAME -> false;
            case "auto" -> HostInfo.hasHardwareVirtualisation();
            default -> throw settings.refuse(Setting.VMM, "auto, firecracker or qemu");
        };
    }

    private static Vmm vmm(Settings settings, Consumer<String> progress) {
        var limits = RateLimits.of(settings);
        if (!usesFirecracker(settings)) {
            return new Qemu(limits);
        }
        var binaries = FirecrackerRelease.ensure(settings, progress);
        return new Firecracker(
                binaries.firecracker(), binaries.jailer(), limits, settings.text(Setting.KERNEL_ARGUMENTS));
    }
}
