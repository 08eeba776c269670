package dev.firepit.fleet.storage;

import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Evicts this host's copies of snapshots that are in the bucket, where they can be fetched again. */
@Singleton
final class LocalSnapshotCache {
    /** Just after its capture a snapshot is neither referenced nor pinned, so an unstored one is kept this long. */
    private static final Duration UNREFERENCED_GRACE = Duration.ofMinutes(5);

    /** A copy is kept this long after a use even if the store is full, because whoever opened it still needs it. */
    private static final Duration MIN_IDLE_TIME = Duration.ofSeconds(10);

    private final Settings settings;
    private final SnapshotStore snapshots;
    private final SnapshotPins pins;
    private final StoredSnapshotTable table;
    private final Store store;

    /** When each copy was last used, by {@link System#nanoTime}. Seeing a copy for the first time counts as a use. */
    private final Map<String, Long> usedAt = new ConcurrentHashMap<>();

    LocalSnapshotCache(
            Settings settings, SnapshotStore snapshots, SnapshotPins pins, StoredSnapshotTable table, Store store) {
        this.settings = settings;
        this.snapshots = snapshots;
        this.pins = pins;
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

    /** Releases the copies that the catalog no longer refers to, and evicts those that have long been unused. */
    void evictUnused() {
        List<String> local = snapshots.ids();
        usedAt.keySet().retainAll(Set.copyOf(local));
        Set<String> stored = table.storedAmong(local);
        Set<String> named = table.referencedAmong(local).stream()
                .map(StoredSnapshotTable.Referenced::id)
                .collect(Collectors.toSet());
        var maxIdle = settings.fleet().cacheLifetime();
        for (String id : local) {
            if (!named.contains(id) && (stored.contains(id) || isIdle(id, UNREFERENCED_GRACE))) {
                pins.pin(id).close();
            } else if (isIdle(id, maxIdle) && stored.contains(id) && !pins.evict(id)) {
                noteUse(id);
            }
        }
    }

    /**
     * Evicts the least recently used copy if the store is low on space. It evicts only one, since btrfs takes a while
     * to report the freed space.
     */
    void makeRoom() {
        if (!store.isLow() && !store.isBelowFloor()) {
            return;
        }
        Map<String, Long> uses =
                table.storedAmong(snapshots.ids()).stream().collect(Collectors.toMap(id -> id, this::lastUse));
        for (var use :
                uses.entrySet().stream().sorted(Map.Entry.comparingByValue()).toList()) {
            if (isIdle(use.getKey(), MIN_IDLE_TIME) && pins.evict(use.getKey())) {
                return;
            }
        }
    }
}
