package dev.firepit.fleet;

import dev.firepit.catalog.Candidates;
import dev.firepit.catalog.HostRow;
import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.machine.Platforms;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;

/** Finds room on other hosts for this one's sandboxes. A host's own report counts none that is still on its way there. */
@Singleton
final class Successors {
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

    Successors(Placement placement, SandboxTable sandboxes, Platforms platforms) {
        this.placement = placement;
        this.sandboxes = sandboxes;
        compatibility = platforms.current().compatibility();
    }

    /** For one that is to run there. */
    synchronized Optional<Place> reserve(SandboxRow row) {
        int mib = row.shape().memoryMib();
        return placement
                .successor(new Candidates.Need(row.shape().cpus(), mib, compatibility), host -> spareMib(host) >= mib)
                .map(host -> {
                    promise(host.id(), mib);
                    return new Place(host.id(), () -> promise(host.id(), -mib));
                });
    }

    /** For one that sleeps. */
    Optional<Place> any() {
        return placement
                .successor(new Candidates.Need(0, 0, null), _ -> true)
                .map(host -> new Place(host.id(), () -> {}));
    }

    private long spareMib(HostRow host) {
        return host.room().freeMib() - sandboxes.parkedMib(host.id()) - promisedMib.getOrDefault(host.id(), 0L);
    }

    private synchronized void promise(String host, long mib) {
        promisedMib.merge(host, mib, Long::sum);
    }
}
