package dev.firepit.volume;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.VOLUME_NOT_FOUND;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.HostReleases;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.catalog.volume.VolumeTable;
import dev.firepit.base.catalog.volume.VolumeTable.Leftover;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.Ids;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Creates, copies, finds and deletes volumes. A volume exists from the commit of its row. Before that, and after the
 * row's deletion, its folder is recorded as a leftover, which the next start removes if this server couldn't.
 */
@Singleton
public final class VolumeService {
    private static final long MIB = 1 << 20;

    /** While a copy runs, the tenant's quota is checked again after each such growth. */
    private static final long QUOTA_CHECK_BYTES = 16 * MIB;

    /** What a new volume's folder was filled with. {@code source} is set if it shares blocks with another volume. */
    private record Filling(long usedBytes, @Nullable Volume source) {}

    private interface Filler {
        Filling fill(ConfinedFile folder) throws IOException;
    }

    private record Plan(
            TenantId tenant,
            String name,
            boolean shared,
            @Nullable Integer sizeMib,
            boolean readOnly,
            @Nullable String source) {}

    private final VolumeTable table;
    private final VolumeFolders folders;
    private final VolumeSpace space;
    private final VolumeMeter meter;
    private final StorageMeter storage;
    private final Catalog catalog;
    private final HostReleases releases;
    private final Clock clock;

    VolumeService(
            VolumeTable table,
            VolumeFolders folders,
            VolumeSpace space,
            VolumeMeter meter,
            StorageMeter storage,
            Catalog catalog,
            HostReleases releases,
            Clock clock) {
        this.table = table;
        this.folders = folders;
        this.space = space;
        this.meter = meter;
        this.storage = storage;
        this.catalog = catalog;
        this.releases = releases;
        this.clock = clock;
    }

    /** Refuses a name that no volume can have, naming the request's field. */
    public static void requireValidName(String field, String name) {
        if (!name.matches("[a-zA-Z0-9_-]{1,63}")) {
            throw FirepitException.invalid(field, "must be 1 to 63 letters, digits, hyphens or underscores");
        }
    }

    /** Returns the tenant's volume of this name. A refusal names the request's field. */
    public Volume named(TenantId tenant, String name, String field) {
        requireValidName(field, name);
        return table.named(tenant, name)
                .orElseThrow(() -> FirepitException.inField(VOLUME_NOT_FOUND, field, missing(name)));
    }

    public Volume named(TenantId tenant, String name) {
        return table.named(tenant, name).orElseThrow(() -> new FirepitException(VOLUME_NOT_FOUND, missing(name)));
    }

    public Volume withId(TenantId tenant, String id) {
        return find(id).filter(volume -> volume.tenant().equals(tenant))
                .orElseThrow(() -> new FirepitException(VOLUME_NOT_FOUND, missing(id)));
    }

    /** Finds a volume of any tenant. */
    public Optional<Volume> find(String id) {
        return table.find(id);
    }

    private static String missing(String name) {
        return "there is no volume '%s'; `%s` lists those that exist".formatted(name, Hint.command("volume ls"));
    }

    /** Like {@link #named}, but its use includes the changes of the last second too. */
    public Volume get(TenantId tenant, String name) {
        Catalog.skipIfLocked(space::flush);
        return named(tenant, name);
    }

    public Page<Volume> list(TenantId tenant, Optional<String> cursor, int limit) {
        Catalog.skipIfLocked(space::flush);
        return Page.fetch(cursor, limit, (after, count) -> table.page(tenant, after, count), Volume::id);
    }

    /** Opens the top folder of a volume's files. Whoever changes them must tell {@link VolumeSpace}. */
    public ConfinedFile open(Volume volume) {
        return folders.open(volume);
    }

    public Volume create(TenantId tenant, String name, @Nullable Integer sizeMib) {
        return make(new Plan(tenant, name, folders.isShared(), sizeMib, false, null), folder -> {
            VolumeFolders.makeFiles(folder).close();
            return new Filling(0, null);
        });
    }

    /** Without this check, a host whose shared filesystem isn't mounted would make volumes that no other host has. */
    private void requireSameSharedFolder() {
        table.oldestShared()
                .filter(other -> !Files.exists(folders.filesOf(other)))
                .filter(other -> table.find(other.id()).isPresent())
                .ifPresent(other -> {
                    throw new FirepitException(
                            BAD_SETTING,
                            "%s lacks the folder of an earlier volume, %s; mount the filesystem that has it, or correct firepit.volumes.dir"
                                    .formatted(folders.parent(true), other.id()));
                });
    }

    /**
     * Makes a copy beside the source: a clone, or a snapshot if it is read-only. On btrfs that takes no time or space.
     *
     * @param sizeMib if null, the source's
     */
    public Volume copy(Volume source, String name, @Nullable Integer sizeMib, boolean readOnly) {
        space.flush();
        Volume before = withId(source.tenant(), source.id());
        if (sizeMib != null && sizeMib > 0 && sizeMib * MIB < before.usedBytes()) {
            throw FirepitException.invalid(
                    "sizeMib",
                    "is less than the %d MiB that '%s' uses"
                            .formatted(Math.ceilDiv(before.usedBytes(), MIB), source.name()));
        }
        var plan = new Plan(
                source.tenant(),
                name,
                source.isShared(),
                sizeMib == null ? source.sizeMib() : sizeMib,
                readOnly,
                source.name());
        return make(plan, folder -> {
            try (var files = folders.open(source)) {
                if (!VolumeFolders.snapshotFiles(folder, files)) {
                    space.requireQuotaForNew(source.tenant(), before.usedBytes());
                    return new Filling(TreeCopier.copy(files, folder, new CopyLimit(plan)), null);
                }
            }
            space.flush();
            long usedAfter = table.find(source.id()).orElse(before).usedBytes();
            return new Filling(Math.max(before.usedBytes(), usedAfter), source);
        });
    }

    private final class CopyLimit implements TreeCopier.Limit {
        private final Plan plan;
        private long checkedBytes;

        CopyLimit(Plan plan) {
            this.plan = plan;
        }

        @Override
        public void check(long usedBytes) throws ErrnoException {
            space.requireDiskRoom(plan.shared);
            if (usedBytes - checkedBytes >= QUOTA_CHECK_BYTES) {
                space.requireQuotaForNew(plan.tenant, usedBytes);
                checkedBytes = usedBytes;
            }
        }
    }

    private Volume make(Plan plan, Filler filler) {
        requireValidName("name", plan.name);
        if (plan.sizeMib != null && plan.sizeMib < 1) {
            throw FirepitException.invalid("sizeMib", "must be at least 1; leave it out for no limit");
        }
        if (table.named(plan.tenant, plan.name).isPresent()) {
            throw VolumeTable.nameTaken(plan.name);
        }
        releases.requireAllUpgraded("volumes");
        storage.requireWithinQuota(plan.tenant);
        var leftover = new Leftover(Ids.next(), plan.shared);
        try (var undo = new Undo()) {
            space.requireQuotaForNew(plan.tenant, 0);
            table.addLeftover(leftover);
            undo.add(() -> PeriodicJob.runAndLogFailure("deleting a volume's files", () -> remove(leftover)));
            Filling filling = PlatformThread.call(() -> makeFolder(leftover, filler));
            Volume volume = commit(plan, leftover.id(), filling);
            undo.dismiss();
            RequestContext.recordCreated(volume.name());
            return volume;
        } catch (IOException e) {
            throw VolumeErrors.of("make the volume '%s'".formatted(plan.name), e);
        }
    }

    private Filling makeFolder(Leftover place, Filler filler) throws IOException {
        if (place.shared()) {
            requireSameSharedFolder();
        }
        try (var folder = folders.begin(place.id(), place.shared())) {
            space.requireDiskRoom(place.shared());
            Filling filling = filler.fill(folder);
            folders.sync(place.id(), place.shared());
            return filling;
        }
    }

    private Volume commit(Plan plan, String id, Filling filling) {
        Volume relative = filling.source;
        var volume = new Volume(
                id,
                plan.tenant,
                plan.name,
                plan.shared ? null : catalog.host(),
                plan.sizeMib,
                plan.readOnly,
                plan.source,
                relative == null ? id : relative.lineage(),
                filling.usedBytes,
                relative == null ? 0 : 1,
                clock.instant());
        table.insert(volume, relative == null ? 0 : filling.usedBytes);
        if (relative != null) {
            if (table.find(relative.id()).isEmpty()) {
                // It was deleted too early to pass its bytes on to this copy.
                table.setMeasured(volume, filling.usedBytes, 0);
            }
            meter.schedule(volume);
        }
        return volume;
    }

    /** Returns once the files are gone. If they are in another host's store, only the record is deleted. */
    public void delete(Volume volume) {
        if (volume.isShared()) {
            requireSharedFolder(volume);
        }
        space.flush();
        if (!table.delete(volume)) {
            throw new FirepitException(VOLUME_NOT_FOUND, missing(volume.name()));
        }
        space.refresh(volume.tenant(), volume.id());
        meter.schedule(volume);
        remove(new Leftover(volume.id(), volume.isShared()));
    }

    /** Without this check, a delete while the filesystem isn't mounted would leave the files there for good. */
    private void requireSharedFolder(Volume volume) {
        Path folder = folders.folder(volume.id(), true);
        try {
            PlatformThread.runWithDeadline(() -> ConfinedFile.openRoot(folder).close());
        } catch (IOException e) {
            if (table.find(volume.id()).isPresent()) {
                throw new FirepitException(
                        BAD_SETTING,
                        "couldn't open %s, so the volume '%s' wasn't deleted: %s; mount its filesystem, or make that folder if the files are lost"
                                .formatted(folder, volume.name(), e.getMessage()),
                        e);
            }
        }
    }

    /** The folders that an earlier server left half made or half deleted. Read them before any volume is made. */
    public List<Leftover> leftovers() {
        return table.leftovers();
    }

    public void remove(Leftover folder) {
        // A commit whose answer was lost may have made it a volume after all.
        if (table.find(folder.id()).isPresent()) {
            return;
        }
        try {
            if (folder.shared() && PlatformThread.call(folders::looksUnmounted)) {
                // The record stays, for a start at which the filesystem is there.
                return;
            }
            PlatformThread.run(() -> folders.delete(folder.id(), folder.shared()));
        } catch (IOException e) {
            throw FirepitException.couldNot(
                    "delete the files of the volume %s, which the server tries again when it starts"
                            .formatted(folder.id()),
                    e);
        }
        table.removeLeftover(folder.id());
    }
}
