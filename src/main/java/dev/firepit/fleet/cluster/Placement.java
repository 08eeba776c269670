package dev.firepit.fleet.cluster;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.catalog.fleet.PlacementCandidates;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.sandbox.template.Template;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Chooses the host for a VM: the one with the most free memory among a random few that are suitable. An empty result
 * means that no host has room.
 */
@Singleton
final class Placement {
    private final PlacementCandidates candidates;
    private final HostTable hosts;
    private final StoredSnapshotTable stored;
    private final String self;

    Placement(PlacementCandidates candidates, HostTable hosts, StoredSnapshotTable stored, Catalog catalog) {
        this.candidates = candidates;
        this.hosts = hosts;
        this.stored = stored;
        self = catalog.host();
    }

    /** Chooses a host for a create for which this host has no warm VM. */
    Optional<HostRow> forTemplate(Template template, VmSize size) {
        String offer = CapacityReporter.offerKey(template.fingerprint(), size);
        PlacementCandidates.Requirements need =
                need(size, template.spec().live() ? stored.find(template.disk()) : Optional.empty());
        return withMostFreeMemory(candidates.withWarm(offer, need).stream()
                        .filter(host -> !host.id().equals(self))
                        .toList())
                .or(() -> withMostFreeMemory(candidates.withTemplate(offer, need)))
                .or(() -> withMostFreeMemory(candidates.any(need)));
    }

    /** Tries the preferred hosts in order, then the host that uploaded the snapshot, and then any host. */
    Optional<HostRow> forSnapshot(@Nullable String snapshot, VmSize size, List<String> preferred) {
        Optional<StoredSnapshotTable.Row> row = Optional.ofNullable(snapshot).flatMap(stored::find);
        PlacementCandidates.Requirements need = need(size, row);
        return Stream.concat(preferred.stream(), row.map(StoredSnapshotTable.Row::host).stream())
                .distinct()
                .flatMap(id -> hosts.find(id).stream())
                .filter(host -> host.canStart(size.memoryMib())
                        && host.facts().cpus() >= size.cpus()
                        && host.facts().largestMib() >= size.memoryMib())
                .filter(host -> need.canRestoreOn(host.facts()))
                .findFirst()
                .or(() -> withMostFreeMemory(candidates.any(need)));
    }

    /** Chooses a suitable host other than this one. */
    Optional<HostRow> successor(PlacementCandidates.Requirements need, Predicate<HostRow> suits) {
        return withMostFreeMemory(candidates.any(need).stream()
                .filter(host -> !host.id().equals(self) && suits.test(host))
                .toList());
    }

    private static PlacementCandidates.Requirements need(VmSize size, Optional<StoredSnapshotTable.Row> snapshot) {
        return new PlacementCandidates.Requirements(
                size.cpus(),
                size.memoryMib(),
                snapshot.map(StoredSnapshotTable.Row::compatibility).orElse(null),
                snapshot.map(StoredSnapshotTable.Row::cpuFeatures).orElse(null));
    }

    private static Optional<HostRow> withMostFreeMemory(List<HostRow> candidates) {
        return candidates.stream()
                .max(Comparator.comparingLong(host -> host.capacity().freeMib()));
    }
}
