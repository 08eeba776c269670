package dev.firepit.vm.machine;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_INCOMPATIBLE;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.CpuFeatures;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;

/** Checks whether this host can restore a snapshot, or adopt a running VM, that may come from another platform. */
final class PlatformCompatibility {
    private final Platform current;
    private final Function<String, Path> artifactPath;

    /** @param artifactPath gives the path at which the artifact with a digest is stored */
    PlatformCompatibility(Platform current, Function<String, Path> artifactPath) {
        this.current = current;
        this.artifactPath = artifactPath;
    }

    /** Returns the snapshot's own platform, whose kernel and programs may be older than this host's current ones. */
    Platform requireRestorable(Snapshot snapshot) {
        Platform platform = snapshot.manifest().platform();
        if (!platform.compatibility().equals(current.compatibility())) {
            throw new FirepitException(
                    SNAPSHOT_INCOMPATIBLE,
                    "the memory of snapshot %s needs %s, and this host has %s"
                            .formatted(snapshot.id(), platform.compatibility(), current.compatibility()));
        }
        List<String> missing = CpuFeatures.missing(platform.cpuFeatures(), current.cpuFeatures());
        if (!missing.isEmpty()) {
            throw new FirepitException(
                    SNAPSHOT_INCOMPATIBLE,
                    "the memory of snapshot %s needs a CPU with %s, which this host's doesn't have"
                            .formatted(snapshot.id(), String.join(", ", missing)));
        }
        for (String digest : platform.artifacts()) {
            Path file = artifactPath.apply(digest);
            if (!Files.exists(file)) {
                throw new FirepitException(
                        SNAPSHOT_DAMAGED, "snapshot %s is damaged: %s is missing".formatted(snapshot.id(), file));
            }
        }
        return platform;
    }

    /** A VM that is already running needs only the same kind of VMM, so that the server can talk to it. */
    void requireAdoptable(Platform running) {
        if (!running.vmm().equals(current.vmm())) {
            throw new FirepitException(
                    BAD_SETTING,
                    "sandboxes are still running under %1$s; set FIREPIT_VMM=%1$s until they are gone"
                            .formatted(running.vmm()));
        }
    }
}
