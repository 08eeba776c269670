package dev.firepit.volume.nfs;

import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** What all of this host's mounts of one volume have in common. */
final class SharedVolume {
    private static final int MAX_RAISED_CHANGES = 1024;
    private static final int LENGTH_LOCKS = 32;

    private final String id;
    private final NameCache names;
    private final LockHistory lockHistory;
    private final Object namespaceLock = new Object();
    private final List<Object> lengthLocks =
            Stream.generate(Object::new).limit(LENGTH_LOCKS).toList();
    private final Set<NfsExport> exports = ConcurrentHashMap.newKeySet();

    /** By inode: the change attribute of a file that changed again within one tick of the filesystem's clock. */
    private final LinkedHashMap<Long, Long> raisedChanges = new LinkedHashMap<>();

    /** Guarded by the {@link NfsService}. */
    int users;

    SharedVolume(String id, NameCache names, LockHistory lockHistory) {
        this.id = id;
        this.names = names;
        this.lockHistory = lockHistory;
    }

    String id() {
        return id;
    }

    Set<NfsExport> exports() {
        return exports;
    }

    LockHistory lockHistory() {
        return lockHistory;
    }

    /** Held while a folder's entries are changed, so that a guest can be told that nobody else changed them. */
    Object namespaceLock() {
        return namespaceLock;
    }

    /** Held while a file's length is read and changed, so that its space is counted once. It is taken second. */
    Object lengthLock(long inode) {
        return lengthLocks.get(Math.floorMod(inode, LENGTH_LOCKS));
    }

    /** Whether a guest may be about to ask for its locks back, so that no new lock should be granted yet. */
    boolean isInGrace() {
        return exports.stream().anyMatch(NfsExport::awaitsReclaims);
    }

    void remember(long inode, long folder, FileName name) {
        names.remember(id, inode, folder, name);
    }

    Optional<List<FileName>> lastPath(long top, long inode) {
        return names.path(id, top, inode);
    }

    /** The number by which a guest sees that its cache of a file is outdated. */
    synchronized long changeOf(FileStatus status) {
        Instant changed = status.changed();
        long nanos = changed.getEpochSecond() * 1_000_000_000L + changed.getNano();
        return Math.max(nanos, raisedChanges.getOrDefault(status.inode(), nanos));
    }

    /** Returns the change attribute of a file that has just been changed, which is higher than it was before. */
    synchronized long noteChange(long before, FileStatus now) {
        long after = changeOf(now);
        if (after > before) {
            return after;
        }
        raisedChanges.putLast(now.inode(), before + 1);
        if (raisedChanges.size() > MAX_RAISED_CHANGES) {
            raisedChanges.pollFirstEntry();
        }
        return before + 1;
    }
}
