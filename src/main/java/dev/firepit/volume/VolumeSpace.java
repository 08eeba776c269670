package dev.firepit.volume;

import static dev.firepit.base.host.ErrnoException.EDQUOT;
import static dev.firepit.base.host.ErrnoException.ENOSPC;
import static dev.firepit.base.host.ErrnoException.EROFS;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.catalog.volume.VolumeTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.store.Store;
import dev.firepit.tenant.TenantService;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Counts what volumes use, and refuses growth beyond a volume's size, its tenant's quota, or the disk. Every writer
 * reports its changes here, so the count needs nothing of the filesystem: btrfs's quota groups would slow every
 * snapshot in the store, and a shared filesystem may have no quotas at all. Changes reach the catalog in batches, and
 * {@link VolumeMeter} corrects what a crash loses.
 *
 * <p>A volume uses {@link #NAME_BYTES} for each name, and {@link #contentBytes} for each file, however many names it has.
 */
@Singleton
public final class VolumeSpace {
    public static final long NAME_BYTES = 1024;

    private static final long BLOCK = 4096;
    private static final long MIB = 1 << 20;

    /** Longer files are refused, so that no sum of lengths overflows. */
    private static final long MAX_VOLUME_BYTES = 1L << 50;

    private static final long SHARED_FLOOR_BYTES = 64 * MIB;
    private static final Duration FLUSH_DELAY = Duration.ofSeconds(1);
    private static final Duration DISK_CHECK_LIFETIME = Duration.ofMillis(20);

    /** What the catalog last said of a volume or a tenant, and this host's changes since. */
    private static final class Count {
        long recorded;
        long pending;

        long total() {
            return Math.max(0, recorded + pending);
        }
    }

    private static final class Account {
        final Volume volume;
        final Count own = new Count();
        final Count tenant;
        boolean changed;
        boolean deleted;
        volatile long readAt;

        Account(Volume volume, Count tenant) {
            this.volume = volume;
            this.tenant = tenant;
        }
    }

    private record DiskCheck(long at, boolean hasRoom) {}

    private final VolumeTable table;
    private final VolumeFolders folders;
    private final TenantService tenants;
    private final StorageMeter storage;
    private final Store store;
    private final ServerActivity activity;
    private final Trigger flushTrigger = new Trigger();
    private final DeletedOpenFiles deletedOpenFiles = new DeletedOpenFiles();
    private volatile Consumer<Volume> changeListener = _ -> {};

    /** Held while the catalog is written or read. The counts are guarded by this object's monitor, which comes second. */
    private final ReentrantLock catalogLock = new ReentrantLock();

    private final Map<String, Account> accounts = new HashMap<>();
    private final Map<TenantId, Count> tenantCounts = new HashMap<>();
    private final Map<Boolean, DiskCheck> diskChecks = new HashMap<>();

    VolumeSpace(
            VolumeTable table,
            VolumeFolders folders,
            TenantService tenants,
            StorageMeter storage,
            Store store,
            ServerActivity activity) {
        this.table = table;
        this.folders = folders;
        this.tenants = tenants;
        this.storage = storage;
        this.store = store;
        this.activity = activity;
    }

    /** What a regular file or a symbolic link of this length uses. Holes count, so no later write can fail for them. */
    public static long contentBytes(long length) {
        return Math.ceilDiv(Math.min(length, 2 * MAX_VOLUME_BYTES), BLOCK) * BLOCK;
    }

    public static long contentBytes(FileStatus status) {
        return status.isRegular() || status.isSymlink() ? contentBytes(status.size()) : 0;
    }

    public DeletedOpenFiles deletedOpenFiles() {
        return deletedOpenFiles;
    }

    /** Reads the volume's use now, so that no later write has to wait for the catalog. */
    public void prepare(Volume volume) {
        var _ = account(volume);
    }

    /**
     * Call this before each change that writes data or adds a name, with what that adds, which may be 0. If the change
     * then fails, {@link #release} the same amount. It can block for a moment, so never call it on an event loop.
     *
     * @throws ErrnoException ENOSPC if the volume or the disk is full, EDQUOT for the tenant's quota, EROFS for a snapshot
     */
    public void charge(Volume volume, long growth) throws ErrnoException {
        requireWritable(volume);
        requireDiskRoom(volume.isShared());
        Account account = account(volume);
        try {
            add(account, growth);
        } catch (ErrnoException e) {
            // Another host may have freed space since.
            if (System.nanoTime() - account.readAt < FLUSH_DELAY.toNanos()) {
                throw e;
            }
            PeriodicJob.runAndLogFailure("reading what a volume uses", () -> reconcile(account));
            add(account, growth);
        }
    }

    static void requireWritable(Volume volume) throws ErrnoException {
        if (volume.readOnly()) {
            throw new ErrnoException(
                    EROFS,
                    "the volume '%s' is a snapshot, and can't be changed; clone it instead".formatted(volume.name()));
        }
    }

    /** Call this after each change that frees space. Call it with 0 after a rename, which a measurement must know of. */
    public void release(Volume volume, long freed) {
        Account account = account(volume);
        synchronized (this) {
            if (!account.deleted) {
                record(account, -freed);
            }
        }
    }

    /** Call this after one name of a file has been removed, with the status that the file had before. */
    public void releaseName(Volume volume, FileStatus before) {
        long content = before.links() <= 1 ? contentBytes(before) : 0;
        if (content > 0) {
            deletedOpenFiles.noteDeleted(volume, before.inode(), content);
        }
        release(volume, NAME_BYTES + content);
    }

    /** The volume's size and what is left of it, for {@code df} in a guest. Without a size, the disk sets them. */
    public ConfinedFile.Capacity capacity(Volume volume) {
        Account account = account(volume);
        long free = volume.isShared() ? folders.parent(true).toFile().getUsableSpace() : store.possibleFreeBytes();
        synchronized (this) {
            long used = usedBy(account);
            free = Math.max(
                    0, Math.min(free, Math.min(limitOf(volume) - used, quotaLeft(volume.tenant(), account.tenant))));
            return new ConfinedFile.Capacity(volume.sizeMib() == null ? used + free : limitOf(volume), free);
        }
    }

    private synchronized void add(Account account, long growth) throws ErrnoException {
        Volume volume = account.volume;
        if (account.deleted) {
            throw new ErrnoException(ErrnoException.ESTALE);
        }
        // Even an overwrite is refused beyond the size, since on btrfs it can take more of the disk.
        if (growth > limitOf(volume) - usedBy(account)) {
            throw new ErrnoException(
                    ENOSPC,
                    "the volume '%s' has no room left in its %d MiB; delete files, or clone it with a larger size"
                            .formatted(volume.name(), limitOf(volume) / MIB));
        }
        // A clone's files stop being shared as they are overwritten, which only a measurement finds.
        if (growth > quotaLeft(volume.tenant(), account.tenant)) {
            throw overQuota();
        }
        record(account, growth);
    }

    private long usedBy(Account account) {
        return account.own.total() + deletedOpenFiles.bytesOf(account.volume);
    }

    private void record(Account account, long growth) {
        account.own.pending += growth;
        account.tenant.pending += growth;
        if (!account.changed) {
            account.changed = true;
            activity.note();
            boolean stale = System.nanoTime() - account.readAt > 2 * FLUSH_DELAY.toNanos();
            flushTrigger.fireWithin(stale ? Duration.ZERO : FLUSH_DELAY);
        }
    }

    private static long limitOf(Volume volume) {
        return volume.sizeMib() == null ? MAX_VOLUME_BYTES : volume.sizeMib() * MIB;
    }

    private long quotaLeft(TenantId tenant, Count volumes) {
        Integer limitMib = tenants.quotaOf(tenant).storedMib();
        return limitMib == null
                ? Long.MAX_VALUE
                : limitMib * MIB
                        - storage.lastBytesBesidesVolumes(tenant)
                        - volumes.total()
                        - deletedOpenFiles.bytesOf(tenant);
    }

    private static ErrnoException overQuota() {
        return new ErrnoException(
                EDQUOT,
                "the tenant's quota of stored bytes is used up; delete files or volumes, or ask the operator for more");
    }

    /** Checks that the tenant may have a new volume of this size, which isn't in the catalog yet. */
    void requireQuotaForNew(TenantId tenant, long bytes) throws ErrnoException {
        if (tenants.quotaOf(tenant).storedMib() != null) {
            var volumes = new Count();
            volumes.recorded = table.storedBytes(tenant);
            if (bytes + VolumeTable.OVERHEAD_BYTES > quotaLeft(tenant, volumes)) {
                throw overQuota();
            }
        }
    }

    /** Volumes stop short of the store's floor, below which sandboxes would be paused and new work refused. */
    void requireDiskRoom(boolean shared) throws ErrnoException {
        DiskCheck check;
        synchronized (this) {
            check = diskChecks.get(shared);
        }
        if (check == null || System.nanoTime() - check.at > DISK_CHECK_LIFETIME.toNanos()) {
            boolean hasRoom = shared
                    ? folders.parent(true).toFile().getUsableSpace() >= SHARED_FLOOR_BYTES
                    : store.hasFree(store.floor() + store.floor() / 4);
            check = new DiskCheck(System.nanoTime(), hasRoom);
            synchronized (this) {
                diskChecks.put(shared, check);
            }
        }
        if (!check.hasRoom) {
            throw new ErrnoException(
                    ENOSPC, "the disk that holds the volumes is nearly full; delete files or volumes, or make room");
        }
    }

    private Account account(Volume volume) {
        synchronized (this) {
            Account known = accounts.get(volume.id());
            if (known != null) {
                return known;
            }
        }
        catalogLock.lock();
        try {
            Account account;
            synchronized (this) {
                Count tenant = tenantCounts.computeIfAbsent(volume.tenant(), _ -> new Count());
                account = accounts.getOrDefault(volume.id(), new Account(volume, tenant));
            }
            if (reconcile(account)) {
                synchronized (this) {
                    accounts.put(volume.id(), account);
                }
            }
            return account;
        } finally {
            catalogLock.unlock();
        }
    }

    public Trigger flushTrigger() {
        return flushTrigger;
    }

    /** Calls the listener with a volume whenever changes to it have been recorded. */
    void watch(Consumer<Volume> listener) {
        changeListener = listener;
    }

    /** Records this host's changes in the catalog. */
    public void flush() {
        catalogLock.lock();
        try {
            accountsWhere(account -> account.changed).forEach(this::reconcile);
        } finally {
            catalogLock.unlock();
        }
    }

    /** Reads anew what a volume and its tenant use, if this host keeps a count of either. */
    void refresh(TenantId tenant, String id) {
        List<Account> own = accountsWhere(account -> account.volume.id().equals(id));
        (own.isEmpty() ? accountsWhere(account -> account.volume.tenant().equals(tenant)) : own)
                .stream().limit(1).forEach(this::reconcile);
    }

    private synchronized List<Account> accountsWhere(Predicate<Account> wanted) {
        return accounts.values().stream().filter(wanted).toList();
    }

    /** Returns false, and forgets the account, if its volume has been deleted. */
    private boolean reconcile(Account account) {
        catalogLock.lock();
        try {
            Volume volume = account.volume;
            long growth;
            boolean changed;
            synchronized (this) {
                growth = account.own.pending;
                changed = account.changed;
                account.changed = false;
            }
            if (changed) {
                write(account, growth);
            }
            Optional<Volume> row = table.find(volume.id());
            long tenantBytes = table.storedBytes(volume.tenant());
            synchronized (this) {
                account.own.recorded = row.map(Volume::usedBytes).orElse(0L);
                account.tenant.recorded = tenantBytes;
                account.readAt = System.nanoTime();
                if (row.isEmpty()) {
                    account.tenant.pending -= account.own.pending;
                    account.own.pending = 0;
                    account.deleted = true;
                    accounts.remove(volume.id());
                }
            }
            return row.isPresent();
        } finally {
            catalogLock.unlock();
        }
    }

    private void write(Account account, long growth) {
        try {
            table.addChanges(account.volume.id(), growth);
        } catch (RuntimeException e) {
            synchronized (this) {
                account.changed = true;
            }
            flushTrigger.fireWithin(FLUSH_DELAY);
            throw e;
        }
        synchronized (this) {
            for (Count count : List.of(account.own, account.tenant)) {
                count.pending -= growth;
                count.recorded += growth;
            }
        }
        changeListener.accept(account.volume);
    }
}
