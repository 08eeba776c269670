package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.PlacementCandidates;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.vm.machine.PlatformResolver;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Finds room on other hosts for this one's sandboxes. A host's own report counts none that is still on its way there. */
@Singleton
final class DrainPlacement {
    /** A host's room, which is promised to no other sandbox until this is closed. */
    record Place(String host, Runnable release) implements AutoCloseable {
        @Override
        public void close() {
            release.run();
        }
    }

    private final Placement placement;
    private final SandboxTable sandboxes;
    private final String compatibility;
    private final Map<String, Long> promisedMib = new HashMap<>();

    DrainPlacement(Placement placement, SandboxTable sandboxes, PlatformResolver platforms) {
        this.placement = placement;
        this.sandboxes = sandboxes;
        compatibility = platforms.current().compatibility();
    }

    /** For one that is to run there. */
    synchronized Optional<Place> reserve(SandboxRow row) {
        int mib = row.shape().memoryMib();
        return placement
                .successor(
                        new PlacementCandidates.Need(row.shape().cpus(), mib, compatibility),
                        host -> spareMib(host) >= mib)
                .map(host -> {
                    promise(host.id(), mib);
                    return new Place(host.id(), () -> promise(host.id(), -mib));
                });
    }

    /** For one that sleeps. */
    Optional<Place> any() {
        return placement
                .successor(new PlacementCandidates.Need(0, 0, null), _ -> true)
                .map(host -> new Place(host.id(), () -> {}));
    }

    private long spareMib(HostRow host) {
        return host.room().freeMib() - sandboxes.parkedMib(host.id()) - promisedMib.getOrDefault(host.id(), 0L);
    }

    private synchronized void promise(String host, long mib) {
        promisedMib.merge(host, mib, Long::sum);
    }
}
