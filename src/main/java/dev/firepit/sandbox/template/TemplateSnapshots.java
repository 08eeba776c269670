package dev.firepit.sandbox.template;

import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.VMM_FAULT;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.fleet.LockTable;
import dev.firepit.base.catalog.template.TemplateSnapshotTable;
import dev.firepit.base.catalog.template.TemplateSnapshotTable.Variant;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.settings.Settings;
import dev.firepit.sandbox.trust.GuestTrust;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.PlatformResolver;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import dev.firepit.vm.snapshot.SnapshotPins.Pin;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.vm.vmm.RateLimits;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Finds, makes and evicts the snapshots that sandboxes of a template and size start from. */
@Singleton
public final class TemplateSnapshots {
    private static final Logger LOG = Logger.getLogger(TemplateSnapshots.class);

    /** When one template has snapshots at more sizes than this, the least recently used idle ones are deleted. */
    private static final int MAX_SIZES = 16;

    /**
     * A snapshot that won't restore is replaced at most this often, in case the fault is the host's and not its own.
     */
    private static final Duration MIN_REPLACEMENT_INTERVAL = Duration.ofMinutes(10);

    /** A template's snapshot, which stays on the disk until this is closed. */
    public record PinnedSnapshot(Snapshot snapshot, Pin pin) implements AutoCloseable {
        @Override
        public void close() {
            pin.close();
        }
    }

    private final TemplateSnapshotTable table;
    private final TemplateService templates;
    private final BuiltInTemplates builtIns;
    private final SnapshotPins pins;
    private final TemplateBooter booter;
    private final QuotaService quotas;
    private final String platform;
    private final Duration idleAfter;
    private final LockTable locks;
    private final SnapshotStore snapshots;
    private final MachineService machines;

    /** The snapshots that this server has used. They stay pinned, which saves each create a catalog query. */
    private final Map<Variant, PinnedSnapshot> open = new ConcurrentHashMap<>();

    private final Map<Variant, Instant> usedAt = new ConcurrentHashMap<>();
    private final Map<Variant, Instant> replacedAt = new ConcurrentHashMap<>();
    private final Map<Variant, Instant> passedAt = new ConcurrentHashMap<>();
    private final KeyedLocks<Variant> checkLocks =
            new KeyedLocks<>(WaitLimit.TRANSFER, _ -> "another check of the template for damage");
    private final KeyedLocks<Variant> variantLocks =
            new KeyedLocks<>(WaitLimit.TRANSFER, _ -> "another boot or download of the template");

    /** The stop signal of each boot that runs a tenant's commands outside a build, where no build job watches it. */
    private final Map<Variant, CompletableFuture<FirepitException>> boots = new ConcurrentHashMap<>();

    TemplateSnapshots(
            Settings settings,
            TemplateSnapshotTable table,
            TemplateService templates,
            BuiltInTemplates builtIns,
            SnapshotPins pins,
            TemplateBooter booter,
            QuotaService quotas,
            PlatformResolver platforms,
            GuestTrust trust,
            LockTable locks,
            SnapshotStore snapshots,
            MachineService machines) {
        this.machines = machines;
        this.snapshots = snapshots;
        this.locks = locks;
        this.table = table;
        this.templates = templates;
        this.builtIns = builtIns;
        this.pins = pins;
        this.booter = booter;
        this.quotas = quotas;
        idleAfter = settings.pool().window();
        // Firecracker's snapshots hold the rate limits too. It doesn't promise that they restore under another kernel
        // of the host, so a template is booted again there, while a sandbox's memory can't be replaced and so is still
        // tried.
        platform = HostFiles.sha256(StoredJson.bytes(List.of(
                platforms.current(),
                HostInfo.kernelRelease(),
                RateLimits.of(settings),
                platforms.vmm().kernelArguments(),
                trust.pem(),
                TemplateBooter.VERSION)));
    }

    /** Pins the template's snapshot at this size. If there is none, it first boots the template to make one. */
    public PinnedSnapshot pinSnapshot(Template template, VmSize size) {
        if (template.spec().live()) {
            return lendLive(template, size);
        }
        return pinSnapshot(template, size, () -> true, () -> {
            LOG.infof(
                    "booting the template %s once, with %d vCPU and %d MiB",
                    template.reference(), size.cpus(), size.memoryMib());
            if (template.isBuiltIn()) {
                return booter.make(builtIns.disk(template), template, size, BuildListener.none());
            }
            return bootWatched(template, size);
        });
    }

    private Snapshot bootWatched(Template template, VmSize size) {
        var stop = new CompletableFuture<FirepitException>();
        boots.put(key(template, size), stop);
        try (Pin disk = templates.pinDisk(template)) {
            return booter.make(disk.openDisk().disk(), template, size, new BuildListener(Ids.next(), _ -> {}, stop));
        } catch (FirepitException e) {
            throw stop.getNow(e);
        } finally {
            boots.remove(key(template, size));
        }
    }

    /** Stops the boots whose host or tenant is out of space, since a start command can write until its disk is full. */
    public void stopBootsIfOutOfRoom() {
        boots.forEach((key, stop) -> {
            try {
                quotas.requireStorageSpace(key.tenant());
            } catch (FirepitException e) {
                stop.complete(e);
            }
        });
    }

    /** Makes the snapshot for a build in progress. {@code ifCached} runs if an earlier build had made the same one. */
    public PinnedSnapshot prepare(Template template, Path disk, BuildListener listener, Runnable ifCached) {
        var made = new AtomicBoolean();
        try (PinnedSnapshot lent =
                pinSnapshot(template, template.size(), () -> !listener.stop().isDone(), () -> {
                    made.set(true);
                    return booter.make(disk, template, template.size(), listener);
                })) {
            if (!made.get()) {
                ifCached.run();
            }
            return new PinnedSnapshot(lent.snapshot, lent.pin.duplicate());
        }
    }

    /** Records a use, as a create does, so that the snapshot doesn't count as idle. */
    public void noteUse(Template template, VmSize size) {
        usedAt.computeIfPresent(key(template, size), (_, _) -> Instant.now());
    }

    /** Whether {@link #pinSnapshot} would return at once. */
    public boolean isReady(Template template, VmSize size) {
        return template.spec().live() || open.containsKey(key(template, size));
    }

    private PinnedSnapshot lendLive(Template template, VmSize size) {
        if (!size.equals(template.size())) {
            throw FirepitException.invalid(
                    "template",
                    "'%s' holds a checkpoint's memory, which fixes its size; leave the size out"
                            .formatted(template.reference()));
        }
        try (Pin pin = templates.pinDisk(template)) {
            return new PinnedSnapshot(pin.open(), pin.duplicate());
        }
    }

    private PinnedSnapshot pinSnapshot(
            Template template, VmSize size, BooleanSupplier wanted, Supplier<Snapshot> make) {
        Variant key = key(template, size);
        try (var _ = variantLocks.lockWhile(key, wanted)) {
            PinnedSnapshot kept = open.get(key);
            if (kept == null) {
                kept = openOrMake(key, wanted, make);
                open.put(key, kept);
            }
            usedAt.put(key, Instant.now());
            return new PinnedSnapshot(kept.snapshot, kept.pin.duplicate());
        }
    }

    /** Opens the snapshot or makes it. In a fleet one host boots it, while the others wait and then fetch it. */
    private PinnedSnapshot openOrMake(Variant key, BooleanSupplier wanted, Supplier<Snapshot> make) {
        String lock = "boot " + HostFiles.sha256(key.toString().getBytes(UTF_8));
        while (true) {
            Optional<String> known = table.snapshot(key);
            Optional<PinnedSnapshot> reopened = known.flatMap(this::reopen);
            if (reopened.isPresent()) {
                return reopened.get();
            }
            locks.acquire(lock, WaitLimit.TRANSFER, "another host to boot the template", wanted);
            try {
                if (table.snapshot(key).equals(known)) {
                    return record(key, make.get());
                }
            } finally {
                locks.release(lock);
            }
        }
    }

    private Optional<PinnedSnapshot> reopen(String id) {
        try (Pin pin = pins.pin(id)) {
            return Optional.of(new PinnedSnapshot(pin.open(), pin.duplicate()));
        } catch (FirepitException e) {
            // Make it again even if the bucket is unavailable: it may never arrive there, if the host that booted it is
            // lost.
            if (e.retryAfter().isPresent() && e.code() != BUCKET_UNAVAILABLE) {
                throw e;
            }
            LOG.warnf("making a template again, since %s", e.getMessage());
            return Optional.empty();
        }
    }

    private PinnedSnapshot record(Variant key, Snapshot made) {
        try (Pin pin = pins.pin(made.id())) {
            pins.releasing(table.snapshot(key).stream().toList(), () -> table.put(key, made.id()));
            return new PinnedSnapshot(made, pin.duplicate());
        }
    }

    /** The snapshots for which {@link #isReady} is true, except for templates that hold a checkpoint's memory. */
    public Set<Variant> ready() {
        return Set.copyOf(open.keySet());
    }

    /**
     * Keeps a fleet's other hosts from deleting the snapshots that this host uses, or that it has at a tag's default
     * size. Call this every minute.
     */
    public void renewHolds() {
        var wanted = new HashSet<>(open.keySet());
        templates
                .all()
                .forEach(tag -> wanted.add(key(tag.template(), tag.template().size())));
        table.hold(wanted);
    }

    private Variant key(Template template, VmSize size) {
        return new Variant(
                template.tenant(), template.fingerprint(), platform, size.cpus(), size.memoryMib(), size.diskMib());
    }

    /**
     * Deletes idle snapshots that are untagged, that were made with another kernel, agent, VMM or CA, or that exceed
     * the limit on sizes.
     */
    public void evictOutdated() {
        Set<String> tagged = templates.all().stream()
                .map(tag -> tag.template().fingerprint())
                .collect(Collectors.toSet());
        var sizes = new HashMap<List<?>, List<Variant>>();
        for (Variant key : table.keys()) {
            if (!key.platform().equals(platform) || !tagged.contains(key.fingerprint())) {
                evictIfIdle(key);
            } else {
                sizes.computeIfAbsent(List.of(key.tenant(), key.fingerprint()), _ -> new ArrayList<>())
                        .add(key);
            }
        }
        if (sizes.values().stream().anyMatch(keys -> keys.size() > MAX_SIZES)) {
            Set<Variant> wanted = wantedWarm();
            sizes.values()
                    .forEach(keys -> keys.stream()
                            .filter(key -> !wanted.contains(key))
                            .sorted(Comparator.comparing(this::lastUse).reversed())
                            .skip(MAX_SIZES)
                            .forEach(this::evictIfIdle));
        }
    }

    /** Deletes the least recently used snapshot if it is idle, skipping those that a pool keeps warm. */
    public boolean evictOne() {
        Set<Variant> wanted = wantedWarm();
        Optional<Variant> oldest = table.keys().stream()
                .filter(key -> !wanted.contains(key)
                        && table.snapshot(key).filter(snapshots::has).isPresent())
                .min(Comparator.comparing(this::lastUse));
        return oldest.isPresent() && evictIfIdle(oldest.get());
    }

    private Set<Variant> wantedWarm() {
        return templates.all().stream()
                .filter(tag -> tag.pool()
                        .map(pool -> pool.min() > 0)
                        .orElse(tag.template().reference().name().equals(TemplateService.BASE)))
                .map(tag -> key(tag.template(), tag.template().size()))
                .collect(Collectors.toSet());
    }

    private Instant lastUse(Variant key) {
        return usedAt.getOrDefault(key, Instant.EPOCH);
    }

    /**
     * Verifies a snapshot that a VM failed to start from, and drops it if its files are damaged or its memory won't
     * restore. Returns whether the next {@link #pinSnapshot} may give another one.
     */
    public boolean evictIfDamaged(Template template, VmSize size) {
        Variant key = key(template, size);
        Instant failedAt = Instant.now();
        // A check can take minutes, so it leaves the snapshot's own lock, which every create takes, free.
        try (var _ = checkLocks.lock(key);
                PinnedSnapshot checked = pinIfOpen(key)) {
            if (checked == null) {
                // Another create has just found the damage, unless the template's memory is a checkpoint's.
                return !template.spec().live();
            }
            if (passedAt.getOrDefault(key, Instant.EPOCH).isAfter(failedAt)) {
                // One check answers for all the creates that failed before it began.
                return false;
            }
            Instant began = Instant.now();
            try {
                snapshots.verify(checked.pin.open());
                if (replacedAt
                        .getOrDefault(key, Instant.EPOCH)
                        .plus(MIN_REPLACEMENT_INTERVAL)
                        .isAfter(began)) {
                    // The caller may have failed on the snapshot that this one has replaced.
                    return true;
                }
                tryRestore(checked.snapshot);
                passedAt.put(key, began);
                return false;
            } catch (FirepitException damage) {
                LOG.warnf("making a template again, since %s", damage.getMessage());
                evict(key, checked.pin.id());
                return true;
            }
        }
    }

    private @Nullable PinnedSnapshot pinIfOpen(Variant key) {
        try (var _ = variantLocks.lock(key)) {
            PinnedSnapshot kept = open.get(key);
            return kept == null ? null : new PinnedSnapshot(kept.snapshot, kept.pin.duplicate());
        }
    }

    private void evict(Variant key, String snapshotId) {
        try (var _ = variantLocks.lock(key)) {
            PinnedSnapshot kept = open.get(key);
            if (kept != null && kept.pin.id().equals(snapshotId)) {
                pins.releasing(List.of(snapshotId), () -> table.delete(key));
                open.remove(key);
                replacedAt.put(key, Instant.now());
                kept.close();
            }
        }
    }

    /** Throws if the VMM can't restore the snapshot. A create can also fail for reasons that a boot wouldn't mend. */
    private void tryRestore(Snapshot snapshot) {
        try {
            machines.restore(snapshot).destroy();
        } catch (FirepitException e) {
            if (e.code() == VMM_FAULT || e.code() == SNAPSHOT_DAMAGED) {
                throw e;
            }
        }
    }

    /** A snapshot whose lock is held is in use, so this never waits for a boot. */
    private boolean evictIfIdle(Variant key) {
        Optional<KeyedLocks.Held> lock = variantLocks.tryLock(key);
        if (lock.isEmpty()) {
            return false;
        }
        try (var _ = lock.get()) {
            if (lastUse(key).plus(idleAfter).isAfter(Instant.now())) {
                return false;
            }
            Optional<String> unheld = table.unheld(key);
            unheld.ifPresent(snapshot -> pins.releasing(List.of(snapshot), () -> table.delete(key)));
            Optional<PinnedSnapshot> kept = Optional.ofNullable(open.remove(key));
            kept.ifPresent(PinnedSnapshot::close);
            usedAt.remove(key);
            replacedAt.remove(key);
            passedAt.remove(key);
            return unheld.isPresent() || kept.isPresent();
        }
    }
}
