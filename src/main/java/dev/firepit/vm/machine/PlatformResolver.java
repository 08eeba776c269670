package dev.firepit.vm.machine;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.settings.Setting;
import dev.firepit.vm.image.GuestImage;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.Vmm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;

/** The platform that new VMs boot on, and whether one that a snapshot names can run here. */
public final class PlatformResolver {
    private final Vmm vmm;
    private final ArtifactStore artifacts;
    private final Platform current;

    public PlatformResolver(Vmm vmm, GuestImage image, ArtifactStore artifacts) {
        this.vmm = vmm;
        this.artifacts = artifacts;
        var programs = new TreeMap<String, String>();
        vmm.programs().forEach((name, file) -> programs.put(name, artifacts.keep(file)));
        this.current = new Platform(
                vmm.name(),
                vmm.compatibility(),
                artifacts.keep(image.kernel()),
                artifacts.keep(image.initramfs()),
                artifacts.keep(image.tools()),
                programs);
    }

    public Platform current() {
        return current;
    }

    public Vmm vmm() {
        return vmm;
    }

    Platform requireRestorable(Snapshot snapshot) {
        Platform platform = snapshot.manifest().platform();
        if (!platform.compatibility().equals(current.compatibility())) {
            throw new FirepitException(
                    SNAPSHOT_INCOMPATIBLE,
                    "the memory of snapshot %s needs %s, and this host has %s"
                            .formatted(snapshot.id(), platform.compatibility(), current.compatibility()));
        }
        for (String digest : platform.artifacts()) {
            if (!Files.exists(artifacts.path(digest))) {
                throw new FirepitException(
                        SNAPSHOT_DAMAGED,
                        "snapshot %s is damaged: %s is missing".formatted(snapshot.id(), artifacts.path(digest)));
            }
        }
        return platform;
    }

    Vmm vmmOfRunning(Platform platform) {
        if (!platform.vmm().equals(vmm.name())) {
            throw new FirepitException(
                    BAD_SETTING,
                    "sandboxes are still running under %1$s; set %2$s=%1$s until they are gone"
                            .formatted(platform.vmm(), Setting.VMM.variable()));
        }
        return vmm;
    }

    void link(String artifact, Path link) throws IOException {
        Files.createLink(link, artifacts.path(artifact));
    }
}
