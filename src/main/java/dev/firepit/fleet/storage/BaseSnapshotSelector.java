package dev.firepit.fleet.storage;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.egress.secret.Vault;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Chooses a {@link BaseSnapshot} that is the tenant's own or public, and pins it until the caller closes its pins. */
@Singleton
final class BaseSnapshotSelector {
    private final SnapshotStore snapshots;
    private final SnapshotPins snapshotPins;
    private final StoredSnapshotTable table;
    private final Vault vault;

    BaseSnapshotSelector(SnapshotStore snapshots, SnapshotPins snapshotPins, StoredSnapshotTable table, Vault vault) {
        this.snapshots = snapshots;
        this.snapshotPins = snapshotPins;
        this.table = table;
        this.vault = vault;
    }

    /**
     * Chooses the nearest stored ancestor. A snapshot of a booted disk has none, so it gets a public snapshot: its disk
     * most likely began as a built-in template's.
     */
    Optional<BaseSnapshot> forUpload(Snapshot snapshot, TenantId tenant, Undo pins) {
        return first(snapshot.manifest().ancestors(), tenant, StoredSnapshotTable.Row::stored, pins)
                .or(() -> first(table.publicAmong(snapshots.ids()), tenant, StoredSnapshotTable.Row::stored, pins));
    }

    /** Chooses the local snapshot with the most chunks in common, which may be an ancestor, a sibling or a child. */
    Optional<BaseSnapshot> forDownload(StoredSnapshotTable.Row wanted, List<String> ancestors, Undo pins) {
        return first(
                table.mostSimilar(wanted, ancestors, snapshots.ids()),
                wanted.tenant(),
                row -> row.contents() != null,
                pins);
    }

    private Optional<BaseSnapshot> first(
            List<String> ids, TenantId tenant, Predicate<StoredSnapshotTable.Row> fits, Undo pins) {
        for (String id : ids) {
            Optional<BaseSnapshot> base = Optional.of(id)
                    .filter(snapshots::has)
                    .flatMap(table::find)
                    .filter(fits.and(row -> List.of(tenant, TenantId.EVERYONE).contains(row.tenant())))
                    .flatMap(row -> open(row, pins));
            if (base.isPresent()) {
                return base;
            }
        }
        return Optional.empty();
    }

    private Optional<BaseSnapshot> open(StoredSnapshotTable.Row row, Undo pins) {
        pins.add(snapshotPins.pin(row.id())::close);
        try {
            return Optional.of(new BaseSnapshot(snapshots.openLocal(row.id()), StoredManifest.of(row, vault)));
        } catch (FirepitException e) {
            // The snapshot has just been deleted, or is damaged. A transfer without a base is only slower.
            return Optional.empty();
        }
    }
}
