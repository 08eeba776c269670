package dev.firepit.template;

import static dev.firepit.error.ErrorCode.BUCKET_UNAVAILABLE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.catalog.LockTable;
import dev.firepit.catalog.TemplateSnapshotTable;
import dev.firepit.catalog.TemplateSnapshotTable.Variant;
import dev.firepit.error.FirepitException;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Ids;
import dev.firepit.host.Json;
import dev.firepit.host.KeyedLocks;
import dev.firepit.machine.Platforms;
import dev.firepit.secret.Authority;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.snapshot.SnapshotKeeper;
import dev.firepit.snapshot.SnapshotKeeper.Pin;
import dev.firepit.snapshot.Snapshots;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.RateLimits;
import dev.firepit.vmm.Size;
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

/** Finds, makes and evicts the snapshots that sandboxes of a template and size start from. */
@Singleton
public final class TemplateSnapshots {
    private static final Logger LOG = Logger.getLogger(TemplateSnapshots.class);

    /** Beyond this many sizes of one template, those that are idle go. */
    private static final int MOST_SIZES = 16;

    /** A template's snapshot, which stays on the disk until this is closed. */
    public record Lent(Snapshot snapshot, Pin pin) implements AutoCloseable {
        @Override
        public void close() {
            pin.close();
        }
    }

    private final TemplateSnapshotTable table;
    private final Templates templates;
    private final BuiltIns builtIns;
    private final SnapshotKeeper keeper;
    private final WarmUps warmUps;
    private final Quotas quotas;
    private final String platform;
    private final Duration recently;
    private final LockTable locks;
    private final Snapshots snapshots;

    /** Those that this server has used. Their pins spare each create a look into the catalog. */
    private final Map<Variant, Lent> open = new ConcurrentHashMap<>();

    private final Map<Variant, Instant> usedAt = new ConcurrentHashMap<>();
    private final KeyedLocks<Variant> making = new KeyedLocks<>();

    /** The boots that run a tenant's own commands with no build to watch them, by what stops each. */
    private final Map<Variant, CompletableFuture<FirepitException>> boots = new ConcurrentHashMap<>();

    TemplateSnapshots(
            Settings settings,
            TemplateSnapshotTable table,
            Templates templates,
            BuiltIns builtIns,
            SnapshotKeeper keeper,
            WarmUps warmUps,
            Quotas quotas,
            Platforms platforms,
            Authority authority,
            LockTable locks,
            Snapshots snapshots) {
        this.snapshots = snapshots;
        this.locks = locks;
        this.table = table;
        this.templates = templates;
        this.builtIns = builtIns;
        this.keeper = keeper;
        this.warmUps = warmUps;
        this.quotas = quotas;
        recently = Duration.ofSeconds(settings.integer(Setting.POOL_WINDOW_SECONDS));
        // Firecracker's snapshots hold the rate limits too.
        platform = HostFiles.sha256(Json.bytes(List.of(
                platforms.current(),
                RateLimits.of(settings),
                platforms.vmm().kernelArguments(),
                authority.pem(),
                WarmUps.VERSION)));
    }

    /** Boots the template first if it has no snapshot at this size. */
    public Lent lend(Template template, Size size) {
        if (template.blueprint().live()) {
            return lendLive(template, size);
        }
        return lend(template, size, () -> true, () -> {
            LOG.infof(
                    "booting the template %s once, with %d vCPU and %d MiB",
                    template.reference(), size.cpus(), size.memoryMib());
            if (template.isBuiltIn()) {
                return warmUps.make(builtIns.disk(template), template, size, Audience.none());
            }
            return bootWatched(template, size);
        });
    }

    private Snapshot bootWatched(Template template, Size size) {
        var stop = new CompletableFuture<FirepitException>();
        boots.put(key(template, size), stop);
        try (Pin disk = templates.pinDisk(template)) {
            return warmUps.make(disk.openDisk().disk(), template, size, new Audience(Ids.next(), _ -> {}, stop));
        } catch (FirepitException e) {
            throw stop.getNow(e);
        } finally {
            boots.remove(key(template, size));
        }
    }

    /** A start command may write as much as its disk holds. */
    public void stopBootsWithoutRoom() {
        boots.forEach((key, stop) -> {
            try {
                quotas.requireRoom(key.tenant());
            } catch (FirepitException e) {
                stop.complete(e);
            }
        });
    }

    /** For a build that isn't ready yet. {@code ifCached} runs if an earlier one had left the same snapshot. */
    public Lent prepare(Template template, Path disk, Audience audience, Runnable ifCached) {
        var made = new AtomicBoolean();
        try (Lent lent = lend(template, template.size(), () -> !audience.stop().isDone(), () -> {
            made.set(true);
            return warmUps.make(disk, template, template.size(), audience);
        })) {
            if (!made.get()) {
                ifCached.run();
            }
            return new Lent(lent.snapshot, lent.pin.again());
        }
    }

    /** Keeps its snapshot from counting as idle, as a create does. */
    public void noteUse(Template template, Size size) {
        usedAt.computeIfPresent(key(template, size), (_, _) -> Instant.now());
    }

    /** Whether {@link #lend} would return at once. */
    public boolean isReady(Template template, Size size) {
        return template.blueprint().live() || open.containsKey(key(template, size));
    }

    private Lent lendLive(Template template, Size size) {
        if (!size.equals(template.size())) {
            throw FirepitException.invalid(
                    "template",
                    "'%s' holds a checkpoint's memory, which fixes its size; leave the size out"
                            .formatted(template.reference()));
        }
        try (Pin pin = templates.pinDisk(template)) {
            return new Lent(pin.open(), pin.again());
        }
    }

    private Lent lend(Template template, Size size, BooleanSupplier wanted, Supplier<Snapshot> make) {
        Variant key = key(template, size);
        try (var _ = making.lockWhile(key, wanted)) {
            Lent kept = open.get(key);
            if (kept == null) {
                kept = openOrMake(key, wanted, make);
                open.put(key, kept);
            }
            usedAt.put(key, Instant.now());
            return new Lent(kept.snapshot, kept.pin.again());
        }
    }

    /** One host of a fleet boots it. The others wait for that, and then fetch it side by side. */
    private Lent openOrMake(Variant key, BooleanSupplier wanted, Supplier<Snapshot> make) {
        String lock = "boot " + HostFiles.sha256(key.toString().getBytes(UTF_8));
        while (true) {
            Optional<String> known = table.snapshot(key);
            Optional<Lent> reopened = known.flatMap(this::reopen);
            if (reopened.isPresent()) {
                return reopened.get();
            }
            locks.take(lock, wanted);
            try {
                if (table.snapshot(key).equals(known)) {
                    return record(key, make.get());
                }
            } finally {
                locks.release(lock);
            }
        }
    }

    private Optional<Lent> reopen(String id) {
        try (Pin pin = keeper.pin(id)) {
            return Optional.of(new Lent(pin.open(), pin.again()));
        } catch (FirepitException e) {
            // The bucket may never get it, if the host that booted it is lost.
            if (e.retryAfter().isPresent() && e.code() != BUCKET_UNAVAILABLE) {
                throw e;
            }
            LOG.warnf("making a template again, since %s", e.getMessage());
            return Optional.empty();
        }
    }

    private Lent record(Variant key, Snapshot made) {
        try (Pin pin = keeper.pin(made.id())) {
            keeper.releasing(table.snapshot(key).stream().toList(), () -> table.put(key, made.id()));
            return new Lent(made, pin.again());
        }
    }

    /** Those that {@link #isReady} knows of, but for checkpoints' memory. */
    public Set<Variant> ready() {
        return Set.copyOf(open.keySet());
    }

    /** Keeps a fleet's other hosts from deleting those that this one uses, or has at a tag's own size. Call every minute. */
    public void hold() {
        var wanted = new HashSet<>(open.keySet());
        templates
                .all()
                .forEach(tag -> wanted.add(key(tag.template(), tag.template().size())));
        table.hold(wanted);
    }

    private Variant key(Template template, Size size) {
        return new Variant(
                template.tenant(), template.fingerprint(), platform, size.cpus(), size.memoryMib(), size.diskMib());
    }

    /** Forgets those of another kernel, agent, VMM or CA, and those that no tag leads to and nobody has used lately. */
    public void forgetOutdated() {
        Set<String> tagged = templates.all().stream()
                .map(tag -> tag.template().fingerprint())
                .collect(Collectors.toSet());
        var sizes = new HashMap<List<?>, List<Variant>>();
        for (Variant key : table.keys()) {
            if (!key.platform().equals(platform) || !tagged.contains(key.fingerprint())) {
                forgetIfIdle(key);
            } else {
                sizes.computeIfAbsent(List.of(key.tenant(), key.fingerprint()), _ -> new ArrayList<>())
                        .add(key);
            }
        }
        if (sizes.values().stream().anyMatch(keys -> keys.size() > MOST_SIZES)) {
            Set<Variant> wanted = wantedWarm();
            sizes.values()
                    .forEach(keys -> keys.stream()
                            .filter(key -> !wanted.contains(key))
                            .sorted(Comparator.comparing(this::lastUse).reversed())
                            .skip(MOST_SIZES)
                            .forEach(this::forgetIfIdle));
        }
    }

    /** Forgets the one that has gone unused for longest, if any is idle and no pool is to keep it warm. */
    public boolean evictOne() {
        Set<Variant> wanted = wantedWarm();
        Optional<Variant> oldest = table.keys().stream()
                .filter(key -> !wanted.contains(key)
                        && table.snapshot(key).filter(snapshots::has).isPresent())
                .min(Comparator.comparing(this::lastUse));
        return oldest.isPresent() && forgetIfIdle(oldest.get());
    }

    private Set<Variant> wantedWarm() {
        return templates.all().stream()
                .filter(tag -> tag.pool()
                        .map(pool -> pool.min() > 0)
                        .orElse(tag.template().reference().name().equals(Templates.BASE)))
                .map(tag -> key(tag.template(), tag.template().size()))
                .collect(Collectors.toSet());
    }

    private Instant lastUse(Variant key) {
        return usedAt.getOrDefault(key, Instant.EPOCH);
    }

    /** Reads all of the snapshot that a VM failed to start from. Returns whether the next {@link #lend} makes another. */
    public boolean forgetIfDamaged(Template template, Size size) {
        Variant key = key(template, size);
        try (var _ = making.lock(key)) {
            Lent kept = open.get(key);
            if (kept == null) {
                // Another create has just found the damage, unless the template's memory is a checkpoint's.
                return !template.blueprint().live();
            }
            try {
                snapshots.verify(kept.pin.open());
                return false;
            } catch (FirepitException damage) {
                LOG.warnf("making a template again, since %s", damage.getMessage());
                keeper.releasing(List.of(kept.pin.id()), () -> table.delete(key));
                open.remove(key);
                kept.close();
                return true;
            }
        }
    }

    private boolean forgetIfIdle(Variant key) {
        try (var _ = making.lock(key)) {
            if (lastUse(key).plus(recently).isAfter(Instant.now())) {
                return false;
            }
            Optional<String> unheld = table.unheld(key);
            unheld.ifPresent(snapshot -> keeper.releasing(List.of(snapshot), () -> table.delete(key)));
            Optional<Lent> kept = Optional.ofNullable(open.remove(key));
            kept.ifPresent(Lent::close);
            usedAt.remove(key);
            return unheld.isPresent() || kept.isPresent();
        }
    }
}
