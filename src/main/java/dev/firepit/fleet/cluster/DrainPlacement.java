package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.PlacementCandidates;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.snapshot.Platform;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/**
 * Reserves memory on other hosts for the sandboxes that leave this one. Reservations are tracked here because a host's
 * own report doesn't count sandboxes that are still on their way to it.
 */
@Singleton
final class DrainPlacement {
    /** Memory on a host that is reserved for one sandbox until this is closed. */
    record Reservation(String host, Runnable release) implements AutoCloseable {
        @Override
        public void close() {
            release.run();
        }
    }

    private final Placement placement;
    private final SandboxTable sandboxes;
    private final Platform platform;
    private final Map<String, Long> reservedMib = new HashMap<>();

    DrainPlacement(Placement placement, SandboxTable sandboxes, PlatformResolver platforms) {
        this.placement = placement;
        this.sandboxes = sandboxes;
        platform = platforms.current();
    }

    /** Reserves memory on a compatible host for a sandbox that is going to run there. */
    synchronized Optional<Reservation> reserve(SandboxRow row) {
        int mib = row.spec().memoryMib();
        return placement
                .successor(
                        new PlacementCandidates.Requirements(
                                row.spec().cpus(), mib, platform.compatibility(), platform.cpuFeatures()),
                        host -> spareMib(host) >= mib)
                .map(host -> {
                    addReserved(host.id(), mib);
                    return new Reservation(host.id(), () -> addReserved(host.id(), -mib));
                });
    }

    /** Chooses any other host, for a sandbox that has no VM and so needs no memory. */
    Optional<Reservation> any() {
        return placement
                .successor(new PlacementCandidates.Requirements(0, 0), _ -> true)
                .map(host -> new Reservation(host.id(), () -> {}));
    }

    private long spareMib(HostRow host) {
        return host.capacity().freeMib() - sandboxes.parkedMib(host.id()) - reservedMib.getOrDefault(host.id(), 0L);
    }

    private synchronized void addReserved(String host, long mib) {
        reservedMib.merge(host, mib, Long::sum);
    }
}
