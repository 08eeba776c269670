package dev.firepit.tenant.quotas;

import static dev.firepit.base.error.ErrorCode.QUOTA_EXCEEDED;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.DiskUsage;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.KeyedLocks;
import dev.firepit.base.host.Store;
import dev.firepit.base.settings.Settings;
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
 * Measures the disk that each tenant takes: its sandboxes, snapshots, uploads and rows, counting once what they share, and
 * not what they share with the templates that come with Firepit. That reads every extent, so readings are kept.
 */
@Singleton
public final class StorageMeter {
    private static final Duration LEAST_AGE = Duration.ofSeconds(2);

    /** A reading is kept for this many times what it cost. */
    private static final int THRIFT = 10;

    private static final long MIB = 1 << 20;

    private record Reading(long bytes, long beganAt, Duration cost) {
        boolean isOlderThan(Duration age) {
            return System.nanoTime() - beganAt > age.toNanos();
        }

        boolean isStale() {
            return isOlderThan(LEAST_AGE) && isOlderThan(cost.multipliedBy(THRIFT));
        }
    }

    private record Baseline(Set<Path> files, long bytes) {}

    private final TenantService tenants;
    private final TenantUsage usage;
    private final SnapshotStore snapshots;
    private final ArtifactStore artifacts;
    private final MachineService machines;
    private final DiskUsage extents;
    private final DataFolder data;
    private final StoredSnapshotTable storedSnapshots;
    private final Map<TenantId, Reading> readings = new ConcurrentHashMap<>();
    private final KeyedLocks<TenantId> measuring = new KeyedLocks<>();
    private final CleanupResumes cleanups = new CleanupResumes();
    private volatile Baseline baseline = new Baseline(Set.of(), 0);

    StorageMeter(
            Settings settings,
            TenantService tenants,
            TenantUsage usage,
            SnapshotStore snapshots,
            ArtifactStore artifacts,
            MachineService machines,
            Store store,
            StoredSnapshotTable storedSnapshots) {
        this.storedSnapshots = storedSnapshots;
        this.tenants = tenants;
        this.usage = usage;
        this.snapshots = snapshots;
        this.artifacts = artifacts;
        this.machines = machines;
        extents = new DiskUsage(store);
        data = DataFolder.of(settings);
        tenants.watch(readings::remove);
        tenants.watch(cleanups::forget);
    }

    /** Where the tenant's uploads are. */
    public Path uploadsOf(TenantId tenant) {
        return uploads().resolve(tenant.value());
    }

    public Path uploads() {
        return data.buildFiles().resolve("uploads");
    }

    /** A recent reading. */
    public long of(TenantId tenant) {
        return read(tenant, Reading::isStale).bytes;
    }

    /** By the last reading. It never blocks. */
    public boolean isOverQuota(TenantId tenant) {
        Integer mostMib = tenants.quotaOf(tenant).storedMib();
        Reading reading = readings.get(tenant);
        return mostMib != null && reading != null && reading.bytes > mostMib * MIB;
    }

    /** By the last readings. */
    public List<TenantId> overQuota() {
        return readings.keySet().stream().filter(this::isOverQuota).toList();
    }

    /** A reading that begins after this call does. */
    public long measureNow(TenantId tenant) {
        try (var _ = measuring.lock(tenant)) {
            return takeReading(tenant).bytes;
        }
    }

    /** The last reading, or 0 if there is none. It never blocks. */
    public long lastOf(TenantId tenant) {
        Reading reading = readings.get(tenant);
        return reading == null ? 0 : reading.bytes;
    }

    public void requireWithinQuota(TenantId tenant) {
        Integer mostMib = tenants.quotaOf(tenant).storedMib();
        if (mostMib == null) {
            return;
        }
        long bytes = readAgainIfOver(tenant, mostMib * MIB);
        if (bytes > mostMib * MIB) {
            throw new FirepitException(
                            QUOTA_EXCEEDED,
                            "the tenant's quota is %d MiB stored, and it has %d; delete sandboxes, checkpoints, templates or files in a sandbox, or ask the operator for more"
                                    .formatted(mostMib, Math.ceilDiv(bytes, MIB)))
                    .retryIn(LEAST_AGE);
        }
    }

    /** Lets a sandbox run again even over the quota, so that it can delete files. See {@link CleanupResumes}. */
    void admitResume(TenantId tenant) {
        Integer mostMib = tenants.quotaOf(tenant).storedMib();
        if (mostMib == null) {
            return;
        }
        long bytes = readAgainIfOver(tenant, mostMib * MIB);
        if (bytes > mostMib * MIB) {
            cleanups.admit(tenant, bytes, Instant.now());
        }
    }

    /** Whether the tenant has resumed a sandbox since it went over its quota. */
    public boolean isCleaningUp(TenantId tenant) {
        return cleanups.includes(tenant);
    }

    /** Something may just have been deleted. */
    private long readAgainIfOver(TenantId tenant, long most) {
        return read(tenant, last -> last.bytes > most && last.isOlderThan(last.cost.multipliedBy(2))).bytes;
    }

    /** Keeps the readings of the tenants that have a quota recent. */
    public void refresh() {
        tenants.all().stream()
                .filter(tenant -> tenant.quota().storedMib() != null)
                .forEach(tenant -> of(tenant.id()));
    }

    private Reading read(TenantId tenant, Predicate<Reading> outdated) {
        Reading last = readings.get(tenant);
        if (last != null && !outdated.test(last)) {
            return last;
        }
        try (var _ = measuring.lock(tenant)) {
            Reading reading = readings.get(tenant);
            return reading == null || reading.equals(last) ? takeReading(tenant) : reading;
        }
    }

    private Reading takeReading(TenantId tenant) {
        long began = System.nanoTime();
        var reading = new Reading(measure(tenant), began, Duration.ofNanos(System.nanoTime() - began));
        readings.put(tenant, reading);
        if (!isOverQuota(tenant)) {
            cleanups.forget(tenant);
        }
        return reading;
    }

    private long measure(TenantId tenant) {
        long here = uploadedBy(tenant) + imageBytes(tenant);
        return here + usage.rowBytes(tenant) + usage.bytesElsewhere(tenant, here);
    }

    /** What a fleet's bucket holds counts there, and not again for its copy here. */
    private long imageBytes(TenantId tenant) {
        List<String> named = usage.snapshots(tenant);
        Set<Path> files = imagesOf(named);
        usage.machines(tenant).forEach(machine -> files.addAll(machines.imagesOf(machine)));
        if (files.isEmpty()) {
            return 0;
        }
        Baseline shared = shared();
        files.addAll(shared.files);
        Set<Path> copies = imagesOf(storedSnapshots.storedAmong(named));
        copies.addAll(shared.files);
        return Math.max(
                0, extents.bytesOf(files) - (copies.equals(shared.files) ? shared.bytes : extents.bytesOf(copies)));
    }

    /** A file that builds hold has several names. */
    private long uploadedBy(TenantId tenant) {
        var sizes = new HashMap<Object, Long>();
        for (Path file : HostFiles.list(uploadsOf(tenant))) {
            try {
                var facts = Files.readAttributes(file, BasicFileAttributes.class);
                sizes.put(facts.fileKey(), facts.size());
            } catch (IOException e) {
                // It has just been deleted.
            }
        }
        return sizes.values().stream().mapToLong(Long::longValue).sum();
    }

    private Baseline shared() {
        Set<Path> files = imagesOf(usage.snapshots(TenantId.EVERYONE));
        artifacts.digests().forEach(digest -> files.add(artifacts.path(digest)));
        Baseline known = baseline;
        if (!known.files.equals(files)) {
            known = new Baseline(files, extents.bytesOf(files));
            baseline = known;
        }
        return known;
    }

    private Set<Path> imagesOf(Collection<String> ids) {
        var files = new HashSet<Path>();
        ids.forEach(id -> files.addAll(snapshots.imagesOf(id)));
        return files;
    }
}
