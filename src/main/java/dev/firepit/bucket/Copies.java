package dev.firepit.bucket;

import dev.firepit.catalog.StoredSnapshotTable;
import dev.firepit.host.Store;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.snapshot.Snapshots;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** This host's copies of stored snapshots, which are only a cache. */
@Singleton
final class Copies {
    /** A snapshot is neither named nor pinned in the moment after its capture. */
    private static final Duration TO_BE_NAMED = Duration.ofMinutes(5);

    /** Even on a full store: whoever opened it is about to use it. */
    private static final Duration TO_BE_USED = Duration.ofSeconds(10);

    private final Settings settings;
    private final Snapshots snapshots;
    private final SnapshotKeeper keeper;
    private final StoredSnapshotTable table;
    private final Store store;

    /** By the steady clock. Being first seen counts as a use. */
    private final Map<String, Long> usedAt = new ConcurrentHashMap<>();

    Copies(Settings settings, Snapshots snapshots, SnapshotKeeper keeper, StoredSnapshotTable table, Store store) {
        this.settings = settings;
        this.snapshots = snapshots;
        this.keeper = keeper;
        this.table = table;
        this.store = store;
    }

    void noteUse(String id) {
        usedAt.put(id, System.nanoTime());
    }

    private long lastUse(String id) {
        return usedAt.computeIfAbsent(id, _ -> System.nanoTime());
    }

    private boolean isIdle(String id, Duration time) {
        long used = lastUse(id);
        return System.nanoTime() - used > time.toNanos();
    }

    /** Lets go of those that another host has un-named, and evicts those that have long gone unused. */
    void tidy() {
        List<String> local = snapshots.ids();
        usedAt.keySet().retainAll(Set.copyOf(local));
        Set<String> stored = table.storedAmong(local);
        Set<String> named = table.namedAmong(local).stream()
                .map(StoredSnapshotTable.Named::id)
                .collect(Collectors.toSet());
        var life = Duration.ofSeconds(settings.integer(Setting.FLEET_CACHE_SECONDS));
        for (String id : local) {
            if (!named.contains(id) && (stored.contains(id) || isIdle(id, TO_BE_NAMED))) {
                keeper.pin(id).close();
            } else if (isIdle(id, life) && stored.contains(id) && !keeper.evict(id)) {
                noteUse(id);
            }
        }
    }

    /** Evicts the longest unused if the store is short. Only one, since btrfs takes a while to show what that freed. */
    void makeRoom() {
        if (!store.isShort() && !store.isBelowFloor()) {
            return;
        }
        Map<String, Long> uses =
                table.storedAmong(snapshots.ids()).stream().collect(Collectors.toMap(id -> id, this::lastUse));
        for (var use :
                uses.entrySet().stream().sorted(Map.Entry.comparingByValue()).toList()) {
            if (isIdle(use.getKey(), TO_BE_USED) && keeper.evict(use.getKey())) {
                return;
            }
        }
    }
}
