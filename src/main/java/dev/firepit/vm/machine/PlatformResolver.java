package dev.firepit.vm.machine;

import dev.firepit.base.host.HostInfo;
import dev.firepit.vm.image.GuestImage;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.Vmm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.TreeMap;

/** Knows the platform that new VMs boot on, and checks whether a snapshot's platform can run on this host. */
public final class PlatformResolver {
    private final Vmm vmm;
    private final ArtifactStore artifacts;
    private final Platform current;
    private final PlatformCompatibility compatibility;

    public PlatformResolver(Vmm vmm, GuestImage image, ArtifactStore artifacts) {
        this.vmm = vmm;
        this.artifacts = artifacts;
        var programs = new TreeMap<String, String>();
        vmm.programs().forEach((name, file) -> programs.put(name, artifacts.put(file)));
        this.current = new Platform(
                vmm.name(),
                vmm.compatibility(),
                HostInfo.cpuFeatures(),
                artifacts.put(image.kernel()),
                artifacts.put(image.initramfs()),
                artifacts.put(image.tools()),
                programs);
        this.compatibility = new PlatformCompatibility(current, artifacts::path);
    }

    public Platform current() {
        return current;
    }

    public Vmm vmm() {
        return vmm;
    }

    Platform requireRestorable(Snapshot snapshot) {
        return compatibility.requireRestorable(snapshot);
    }

    /** Gives this host's CPU features to the platform of a VM that runs here, if an earlier version recorded none. */
    Platform withCpuFeatures(Platform running) {
        return running.cpuFeatures() == null ? running.withCpuFeatures(current.cpuFeatures()) : running;
    }

    Vmm vmmOfRunning(Platform platform) {
        compatibility.requireAdoptable(platform);
        return vmm;
    }

    int countLinks(String artifact) throws IOException {
        return (int) Files.getAttribute(artifacts.path(artifact), "unix:nlink");
    }

    void link(String artifact, Path link) throws IOException {
        Files.createLink(link, artifacts.path(artifact));
    }
}
