package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.catalog.volume.VolumeTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.concurrent.ServerActivity;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.DiskUsage;
import dev.firepit.base.store.Store;
import dev.firepit.tenant.TenantService;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.SnapshotStore;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * Measures the disk space that each tenant uses for sandboxes, running builds, snapshots, volumes, uploads and catalog rows.
 * Shared blocks count once, and blocks shared with Firepit's built-in templates don't count. Measuring reads every
 * extent, so readings are cached.
 */
@Singleton
public final class StorageMeter {
    private static final Duration MIN_REFRESH_INTERVAL = Duration.ofSeconds(2);

    /** A reading stays fresh for this many times as long as it took to measure. */
    private static final int REFRESH_COST_FACTOR = 10;

    /** The same on an idle server, where only a change that it didn't make can outdate a reading. */
    private static final int IDLE_REFRESH_COST_FACTOR = 1000;

    private static final long MIB = 1 << 20;

    /** A tenant can't delete its records of usage, so it is charged only for those beyond what is ordinary. */
    private static final long FREE_USAGE_RECORD_BYTES = 256 * MIB;

    /** Those records can be millions, so a count of them serves for this many times as long as it took. */
    private static final int USAGE_RECORDS_COST_FACTOR = 100;

    private record UsageRecordCount(long bytes, long expiresAt) {}

    /** @param localBytes and the next two are parts of {@code bytes}; see {@link TenantUsage#bytesElsewhere} */
    private record Reading(
            long bytes, long localBytes, long bytesElsewhere, long volumeBytes, long beganAt, Duration cost) {
        boolean isOlderThan(Duration age) {
            return System.nanoTime() - beganAt > age.toNanos();
        }

        boolean isStale() {
            return isOlderThan(MIN_REFRESH_INTERVAL) && isOlderThan(cost.multipliedBy(REFRESH_COST_FACTOR));
        }
    }

    /** The files that all tenants share, and their size, which no tenant is charged for. */
    private record Baseline(Set<Path> files, long bytes) {}

    private final TenantService tenants;
    private final TenantUsage usage;
    private final SnapshotStore snapshots;
    private final ArtifactStore artifacts;
    private final MachineService machines;
    private final DiskUsage extents;
    private final DataFolder data;
    private final ServerActivity activity;
    private final StoredSnapshotTable storedSnapshots;
    private final VolumeTable volumes;
    private final Map<TenantId, Reading> readings = new ConcurrentHashMap<>();
    private final Map<TenantId, UsageRecordCount> usageRecords = new ConcurrentHashMap<>();
    private final Map<String, TenantId> buildMachines = new ConcurrentHashMap<>();
    private final KeyedLocks<TenantId> measurementLocks =
            new KeyedLocks<>(WaitLimit.OPERATION, _ -> "another measurement of the tenant's storage");
    private final OverQuotaResumeLimiter cleanups = new OverQuotaResumeLimiter();
    private volatile Baseline baseline = new Baseline(Set.of(), 0);

    StorageMeter(
            Settings settings,
            TenantService tenants,
            TenantUsage usage,
            SnapshotStore snapshots,
            ArtifactStore artifacts,
            MachineService machines,
            Store store,
            StoredSnapshotTable storedSnapshots,
            VolumeTable volumes,
            ServerActivity activity) {
        this.volumes = volumes;
        this.activity = activity;
        this.storedSnapshots = storedSnapshots;
        this.tenants = tenants;
        this.usage = usage;
        this.snapshots = snapshots;
        this.artifacts = artifacts;
        this.machines = machines;
        extents = new DiskUsage(store);
        data = DataFolder.of(settings);
        tenants.watch(readings::remove);
        tenants.watch(usageRecords::remove);
        tenants.watch(cleanups::forget);
    }

    /** Counts a build's machine, which the catalog doesn't list, until the result is closed. */
    public QuotaService.Claim include(TenantId tenant, String machine) {
        buildMachines.put(machine, tenant);
        return () -> buildMachines.remove(machine);
    }

    /** Where the tenant's uploads are. */
    public Path uploadsOf(TenantId tenant) {
        return uploads().resolve(tenant.value());
    }

    public Path uploads() {
        return data.buildFiles().resolve("uploads");
    }

    /** Returns the bytes that the tenant stores, measuring again if the last reading is stale. */
    public long recentBytes(TenantId tenant) {
        return read(tenant, Reading::isStale).bytes;
    }

    /** Answers from the last reading, so it never blocks. */
    public boolean isOverQuota(TenantId tenant) {
        Integer limitMib = tenants.quotaOf(tenant).storedMib();
        Reading reading = readings.get(tenant);
        return limitMib != null && reading != null && reading.bytes > limitMib * MIB;
    }

    /** Returns the tenants whose last reading is over their quota. */
    public List<TenantId> overQuota() {
        return readings.keySet().stream().filter(this::isOverQuota).toList();
    }

    /** Takes a new reading, which reflects everything that happened before this call. */
    public long measureNow(TenantId tenant) {
        try (var _ = measurementLocks.lock(tenant)) {
            return takeReading(tenant).bytes;
        }
    }

    /** The last reading, or 0 if there is none. It never blocks. */
    public long lastBytes(TenantId tenant) {
        Reading reading = readings.get(tenant);
        return reading == null ? 0 : reading.bytes;
    }

    /** Like {@link #lastBytes}, less the volumes, which have a running count of their own. */
    public long lastBytesBesidesVolumes(TenantId tenant) {
        Reading reading = readings.get(tenant);
        return reading == null ? 0 : reading.bytes - reading.volumeBytes;
    }

    public void requireWithinQuota(TenantId tenant) {
        Integer limitMib = tenants.quotaOf(tenant).storedMib();
        if (limitMib == null) {
            return;
        }
        // The caller is about to store more, and a long upload is audited only at its end.
        activity.note();
        long bytes = readAgainIfOver(tenant, limitMib * MIB);
        if (bytes > limitMib * MIB) {
            throw new FirepitException(
                            QUOTA_EXCEEDED,
                            "the tenant's quota is %d MiB stored, and it has %d; delete sandboxes, checkpoints, templates, volumes or files in a sandbox, or ask the operator for more"
                                    .formatted(limitMib, Math.ceilDiv(bytes, MIB)))
                    .retryIn(MIN_REFRESH_INTERVAL);
        }
    }

    /** Lets a sandbox run again even over the quota, so that it can delete files. See {@link OverQuotaResumeLimiter}. */
    void admitResume(TenantId tenant) {
        Integer limitMib = tenants.quotaOf(tenant).storedMib();
        if (limitMib == null) {
            return;
        }
        long bytes = readAgainIfOver(tenant, limitMib * MIB);
        if (bytes > limitMib * MIB) {
            cleanups.admit(tenant, bytes, Instant.now());
        }
    }

    /** Whether the tenant has resumed a sandbox since it went over its quota. */
    public boolean isCleaningUp(TenantId tenant) {
        return cleanups.includes(tenant);
    }

    /** A reading that is over the limit is repeated sooner, because the tenant may just have deleted something. */
    private long readAgainIfOver(TenantId tenant, long limitBytes) {
        return read(tenant, last -> last.bytes > limitBytes && last.isOlderThan(last.cost.multipliedBy(2))).bytes;
    }

    /** Refreshes the stale readings of tenants that have a storage quota. */
    public void refresh() {
        tenants.all().stream()
                .filter(tenant -> tenant.quota().storedMib() != null)
                .forEach(tenant -> read(tenant.id(), last -> last.isStale() && mayHaveChanged(tenant.id(), last)));
    }

    private boolean mayHaveChanged(TenantId tenant, Reading last) {
        return activity.wasBusySince(last.beganAt)
                || last.isOlderThan(last.cost.multipliedBy(IDLE_REFRESH_COST_FACTOR))
                || usage.bytesElsewhere(tenant, last.localBytes) != last.bytesElsewhere
                || volumes.storedBytes(tenant) != last.volumeBytes;
    }

    private Reading read(TenantId tenant, Predicate<Reading> outdated) {
        Reading last = readings.get(tenant);
        if (last != null && !outdated.test(last)) {
            return last;
        }
        try (var _ = measurementLocks.lock(tenant)) {
            Reading reading = readings.get(tenant);
            return reading == null || reading.equals(last) ? takeReading(tenant) : reading;
        }
    }

    private Reading takeReading(TenantId tenant) {
        Reading reading = measure(tenant);
        readings.put(tenant, reading);
        if (!isOverQuota(tenant)) {
            cleanups.forget(tenant);
        }
        return reading;
    }

    private Reading measure(TenantId tenant) {
        long recordBytes = chargedUsageRecordBytes(tenant);
        long began = System.nanoTime();
        long localBytes = uploadedBy(tenant) + imageBytes(tenant);
        long elsewhere = usage.bytesElsewhere(tenant, localBytes);
        long volumeBytes = volumes.storedBytes(tenant);
        long bytes = localBytes + usage.rowBytes(tenant) + recordBytes + elsewhere + volumeBytes;
        return new Reading(
                bytes, localBytes, elsewhere, volumeBytes, began, Duration.ofNanos(System.nanoTime() - began));
    }

    private long chargedUsageRecordBytes(TenantId tenant) {
        long began = System.nanoTime();
        UsageRecordCount count = usageRecords.get(tenant);
        if (count == null || began - count.expiresAt >= 0) {
            long bytes = usage.usageRecordBytes(tenant);
            count = new UsageRecordCount(bytes, began + USAGE_RECORDS_COST_FACTOR * (System.nanoTime() - began));
            usageRecords.put(tenant, count);
        }
        return Math.max(0, count.bytes - FREE_USAGE_RECORD_BYTES);
    }

    /** A snapshot in a fleet's bucket is counted there, so its local copy is left out here. */
    private long imageBytes(TenantId tenant) {
        List<String> snapshotIds = usage.snapshots(tenant);
        Set<Path> files = imagesOf(snapshotIds);
        usage.machines(tenant).forEach(machine -> files.addAll(machines.imagesOf(machine)));
        buildMachines.forEach((machine, owner) -> {
            if (owner.equals(tenant)) {
                files.addAll(machines.imagesOf(machine));
            }
        });
        if (files.isEmpty()) {
            return 0;
        }
        Baseline shared = currentBaseline();
        files.addAll(shared.files);
        Set<Path> copies = imagesOf(storedSnapshots.storedAmong(snapshotIds));
        copies.addAll(shared.files);
        return Math.max(
                0, extents.bytesOf(files) - (copies.equals(shared.files) ? shared.bytes : extents.bytesOf(copies)));
    }

    /** Counts each inode once, because an upload that builds are using has several hard links. */
    private long uploadedBy(TenantId tenant) {
        var sizes = new HashMap<Object, Long>();
        for (Path file : HostFiles.list(uploadsOf(tenant))) {
            try {
                var attributes = Files.readAttributes(file, BasicFileAttributes.class);
                sizes.put(attributes.fileKey(), attributes.size());
            } catch (IOException e) {
                // It has just been deleted.
            }
        }
        return sizes.values().stream().mapToLong(Long::longValue).sum();
    }

    private Baseline currentBaseline() {
        Set<Path> files = imagesOf(usage.snapshots(TenantId.EVERYONE));
        artifacts.digests().forEach(digest -> files.add(artifacts.path(digest)));
        Baseline cached = baseline;
        if (!cached.files.equals(files)) {
            cached = new Baseline(files, extents.bytesOf(files));
            baseline = cached;
        }
        return cached;
    }

    private Set<Path> imagesOf(Collection<String> ids) {
        var files = new HashSet<Path>();
        ids.forEach(id -> files.addAll(snapshots.imagesOf(id)));
        return files;
    }
}
