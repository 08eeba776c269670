package dev.firepit.vm.snapshot;

import dev.firepit.base.catalog.SnapshotReferences;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.PeriodicJob;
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
 * Deletes a snapshot once no row names it and no operation has it pinned. Whoever adds or removes a reference holds a
 * pin meanwhile, so letting go of the last pin is the only moment to look.
 */
public final class SnapshotPins {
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

        /** Another pin, which is closed by itself. */
        public Pin again() {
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
    private final Set<String> unwanted = ConcurrentHashMap.newKeySet();

    /** The looks into the catalog that are under way. They hold no lock, since a fleet's may be slow to answer. */
    private final Map<String, Object> questions = new HashMap<>();

    /** A later one may be this server's, and not yet pinned. */
    private final String firstOwnId = Ids.next();

    private final ReadWriteLock deleting = new ReentrantReadWriteLock();

    public SnapshotPins(SnapshotStore snapshots, SnapshotReferences references) {
        this.snapshots = snapshots;
        this.references = references;
    }

    /** The snapshot is safe only if it is new, or a row is seen to name it after this returns. */
    public synchronized Pin pin(String id) {
        pins.merge(id, 1, Integer::sum);
        // Letting go of this pin will raise the question again.
        questions.remove(id);
        unwanted.remove(id);
        return new Pin(id);
    }

    /** Pins the snapshot that a row names, if the row is still there once the pin has taken hold. */
    public Optional<Pin> pinNamed(Supplier<Optional<String>> row) {
        return row.get().flatMap(id -> {
            try (Pin pin = pin(id)) {
                return row.get().filter(id::equals).map(_ -> pin.again());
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
        var question = new Object();
        synchronized (this) {
            if (pins.merge(id, -1, Integer::sum) > 0) {
                return;
            }
            pins.remove(id);
            questions.put(id, question);
        }
        boolean named = mayBeNamed(id);
        synchronized (this) {
            if (questions.remove(id, question) && !named) {
                unwanted.add(id);
            }
        }
    }

    private boolean mayBeNamed(String id) {
        try {
            return references.contains(id);
        } catch (RuntimeException e) {
            // The operation itself is done. The next start-up collects the snapshot.
            PeriodicJob.report("checking snapshot " + id, e);
            return true;
        }
    }

    /** Deletes what was let go. It is a chore, so that no caller waits for btrfs to drop a large file. */
    public void collect() {
        for (String id : Set.copyOf(unwanted)) {
            var _ = deleteIf(id, () -> unwanted.contains(id));
        }
    }

    /** Deletes this host's copy of a snapshot that can be fetched again. False if it is in use. */
    public boolean evict(String id) {
        return deleteIf(id, () -> !pins.containsKey(id));
    }

    /** No pin is taken between the test and the snapshot's vanishing, so whoever has one finds it whole or absent. */
    private boolean deleteIf(String id, BooleanSupplier test) {
        // Not lock(): a waiting writer would hold up every new reader.
        if (!deleting.writeLock().tryLock()) {
            return false;
        }
        try {
            Runnable deletion;
            synchronized (this) {
                if (!test.getAsBoolean()) {
                    return false;
                }
                deletion = snapshots.withdraw(id);
                unwanted.remove(id);
            }
            deletion.run();
            return true;
        } finally {
            deleting.writeLock().unlock();
        }
    }

    /** For reading many snapshots at once. */
    public <T> T whileNoneIsDeleted(Supplier<T> step) {
        deleting.readLock().lock();
        try {
            return step.get();
        } finally {
            deleting.readLock().unlock();
        }
    }

    /** Deletes what earlier servers left unnamed. Sandboxes may be served meanwhile. */
    public void collectLeftovers() {
        Set<String> named = references.all();
        snapshots.ids().stream()
                .filter(id -> id.compareTo(firstOwnId) < 0 && !named.contains(id))
                .forEach(id -> pin(id).close());
        collect();
    }
}
