package dev.firepit.bucket;

import dev.firepit.catalog.StoredSnapshotTable;
import dev.firepit.catalog.TenantId;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.secret.Vault;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.snapshot.Snapshots;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/** Chooses a {@link Base}: the tenant's own or everyone's, and pinned for as long as the caller's steps last. */
@Singleton
final class Bases {
    private final Snapshots snapshots;
    private final SnapshotKeeper keeper;
    private final StoredSnapshotTable table;
    private final Vault vault;

    Bases(Snapshots snapshots, SnapshotKeeper keeper, StoredSnapshotTable table, Vault vault) {
        this.snapshots = snapshots;
        this.keeper = keeper;
        this.table = table;
        this.vault = vault;
    }

    /** Its nearest ancestor. A disk that was booted has none, but most likely began as a built-in template's. */
    Optional<Base> forSending(Snapshot snapshot, TenantId tenant, Undo pins) {
        return first(snapshot.manifest().ancestors(), tenant, StoredSnapshotTable.Row::stored, pins)
                .or(() -> first(table.publicAmong(snapshots.ids()), tenant, StoredSnapshotTable.Row::stored, pins));
    }

    /** The one with the most chunks in common, which is an ancestor unless a sibling or a child is closer. */
    Optional<Base> forFetching(StoredSnapshotTable.Row wanted, List<String> ancestors, Undo pins) {
        return first(
                table.mostAlike(wanted, ancestors, snapshots.ids()),
                wanted.tenant(),
                row -> row.contents() != null,
                pins);
    }

    private Optional<Base> first(
            List<String> ids, TenantId tenant, Predicate<StoredSnapshotTable.Row> fits, Undo pins) {
        for (String id : ids) {
            Optional<Base> base = Optional.of(id)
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

    private Optional<Base> open(StoredSnapshotTable.Row row, Undo pins) {
        pins.add(keeper.pin(row.id())::close);
        try {
            return Optional.of(new Base(snapshots.openLocal(row.id()), Contents.of(row, vault)));
        } catch (FirepitException e) {
            // It has just gone, or is damaged. Doing without costs only time.
            return Optional.empty();
        }
    }
}
