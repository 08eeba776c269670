package dev.firepit.vm.snapshot;

import dev.firepit.base.catalog.SnapshotReferences;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Deletes a snapshot once no catalog row refers to it and no operation has it pinned. Code that adds or removes a
 * reference must hold a pin meanwhile, so the references need to be checked only when the last pin is released.
 */
public final class SnapshotPins {
    private static final Duration COLLECTION_DELAY = Duration.ofMillis(250);

    /** Keeps a snapshot on the disk until closed. */
    public final class Pin implements AutoCloseable {
        private final String id;

        private Pin(String id) {
            this.id = id;
        }

        public String id() {
            return id;
        }

        public Snapshot open() {
            return snapshots.open(id);
        }

        public Snapshot openDisk() {
            return snapshots.openDisk(id);
        }

        /** Returns another pin on the same snapshot, which must be closed separately. */
        public Pin duplicate() {
            return pin(id);
        }

        @Override
        public void close() {
            unpin(id);
        }
    }

    private final SnapshotStore snapshots;
    private final SnapshotReferences references;
    private final Map<String, Integer> pins = new HashMap<>();
    private final Set<String> unreferenced = ConcurrentHashMap.newKeySet();

    /**
     * A token for each reference check that is in progress. The checks hold no lock, because a fleet's catalog may be
     * slow to answer.
     */
    private final Map<String, Object> pendingChecks = new HashMap<>();

    /** Ids sort by age. A snapshot with a later id may be one that this server has just made and not yet pinned. */
    private final String firstOwnId = Ids.next();

    private final ReadWriteLock deletionLock = new ReentrantReadWriteLock();
    private final Trigger collections = new Trigger();

    public SnapshotPins(SnapshotStore snapshots, SnapshotReferences references) {
        this.snapshots = snapshots;
        this.references = references;
    }

    /**
     * Pins a snapshot. It is certain to exist only if it is new, or if a row is seen to refer to it after this returns.
     */
    public synchronized Pin pin(String id) {
        pins.merge(id, 1, Integer::sum);
        // Cancel any check in progress. Releasing this pin will check again.
        pendingChecks.remove(id);
        unreferenced.remove(id);
        return new Pin(id);
    }

    /** Pins the snapshot that a row refers to, provided that the row still refers to it after the pin is taken. */
    public Optional<Pin> pinReferenced(Supplier<Optional<String>> row) {
        return row.get().flatMap(id -> {
            try (Pin pin = pin(id)) {
                return row.get().filter(id::equals).map(_ -> pin.duplicate());
            }
        });
    }

    /** Runs a step that may remove the last references to these snapshots. */
    public void releasing(Collection<String> ids, Runnable step) {
        try (var pins = new Undo()) {
            ids.forEach(id -> pins.add(pin(id)::close));
            step.run();
        }
    }

    private void unpin(String id) {
        var check = new Object();
        synchronized (this) {
            if (pins.merge(id, -1, Integer::sum) > 0) {
                return;
            }
            pins.remove(id);
            pendingChecks.put(id, check);
        }
        boolean referenced = mayBeReferenced(id);
        synchronized (this) {
            if (pendingChecks.remove(id, check) && !referenced) {
                unreferenced.add(id);
                collections.fireWithin(COLLECTION_DELAY);
            }
        }
    }

    private boolean mayBeReferenced(String id) {
        try {
            return references.contains(id);
        } catch (RuntimeException e) {
            // The operation itself is done. The next start-up collects the snapshot.
            PeriodicJob.logFailure("checking snapshot " + id, e);
            return true;
        }
    }

    /** Is due when {@link #collect} must be called. */
    public Trigger collectionTrigger() {
        return collections;
    }

    /**
     * Deletes the snapshots that were found unreferenced. A background job calls this, so that no request waits for btrfs
     * to delete a large file.
     */
    public void collect() {
        for (String id : Set.copyOf(unreferenced)) {
            var _ = deleteIf(id, () -> unreferenced.contains(id));
        }
        if (!unreferenced.isEmpty()) {
            collections.fireWithin(COLLECTION_DELAY);
        }
    }

    /** Deletes this host's copy of a snapshot that can be fetched again. False if it is in use. */
    public boolean evict(String id) {
        return deleteIf(id, () -> !pins.containsKey(id));
    }

    /**
     * No pin can be taken between the test and the snapshot's removal, so a pin's holder finds the snapshot either
     * complete or absent.
     */
    private boolean deleteIf(String id, BooleanSupplier test) {
        // Not lock(): a waiting writer would hold up every new reader.
        if (!deletionLock.writeLock().tryLock()) {
            return false;
        }
        try {
            Runnable deletion;
            synchronized (this) {
                if (!test.getAsBoolean()) {
                    return false;
                }
                deletion = snapshots.moveToTrash(id);
                unreferenced.remove(id);
            }
            deletion.run();
            return true;
        } finally {
            deletionLock.writeLock().unlock();
        }
    }

    /** Runs a step while no snapshot can be deleted, for callers that read many snapshots at once. */
    public <T> T withDeletionBlocked(Supplier<T> step) {
        deletionLock.readLock().lock();
        try {
            return step.get();
        } finally {
            deletionLock.readLock().unlock();
        }
    }

    /** Deletes the unreferenced snapshots that earlier servers left. Sandboxes may be served meanwhile. */
    public void collectLeftovers() {
        Set<String> referenced = references.all();
        snapshots.ids().stream()
                .filter(id -> id.compareTo(firstOwnId) < 0 && !referenced.contains(id))
                .forEach(id -> pin(id).close());
        collect();
    }
}
