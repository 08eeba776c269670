package dev.firepit.volume;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.volume.Volume;
import dev.firepit.base.catalog.volume.VolumeTable;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ConfinedFile;
import dev.firepit.base.host.FileName;
import dev.firepit.base.host.FileStatus;
import dev.firepit.base.host.ServedFiles;
import dev.firepit.base.host.TreeWalker;
import io.netty.util.collection.LongObjectHashMap;
import jakarta.inject.Singleton;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Walks the volumes that have changed. That corrects the running count of {@link VolumeSpace}, and finds the files that
 * a clone still shares with an older volume of its lineage, which count only once in a quota. A btrfs snapshot keeps
 * each file's inode number and change time, so a file is shared while both are the same in two volumes.
 */
@Singleton
public final class VolumeMeter {
    private static final Duration MIN_PAUSE = Duration.ofSeconds(3);

    /** After a round over a tenant's volumes, that tenant's next one waits this many times as long as it took. */
    private static final int PAUSE_FACTOR = 30;

    private final VolumeTable table;
    private final VolumeFolders folders;
    private final VolumeSpace space;
    private final Trigger trigger = new Trigger();

    /** The lineages to measure, each with its tenant. */
    private final Map<String, TenantId> due = new ConcurrentHashMap<>();

    private final Map<TenantId, Long> pausedUntil = new ConcurrentHashMap<>();
    private volatile boolean stopped;

    VolumeMeter(VolumeTable table, VolumeFolders folders, VolumeSpace space) {
        this.table = table;
        this.folders = folders;
        this.space = space;
        space.watch(this::schedule);
    }

    public Trigger trigger() {
        return trigger;
    }

    /** Schedules what an earlier server left unmeasured. */
    public void recover() {
        table.unmeasured().forEach(this::schedule);
    }

    /** Cuts a walk short, so that the server needn't wait for it. */
    public void stop() {
        stopped = true;
    }

    /** Has the volume and its relatives measured. */
    void schedule(Volume volume) {
        due.put(volume.lineage(), volume.tenant());
        trigger.fireWithin(MIN_PAUSE);
    }

    public void measureDue() {
        pausedUntil.values().removeIf(end -> System.nanoTime() - end >= 0);
        Map.copyOf(due).entrySet().stream()
                .collect(groupingBy(Map.Entry::getValue, mapping(Map.Entry::getKey, toList())))
                .forEach(this::measureUnlessPaused);
    }

    private void measureUnlessPaused(TenantId tenant, List<String> lineages) {
        long began = System.nanoTime();
        Long end = pausedUntil.get(tenant);
        if (end != null) {
            trigger.fireWithin(Duration.ofNanos(Math.max(0, end - began)));
            return;
        }
        for (String lineage : lineages) {
            due.remove(lineage);
            PeriodicJob.runAndLogFailure("measuring a volume", () -> measure(lineage));
        }
        pausedUntil.put(tenant, System.nanoTime() + (System.nanoTime() - began) * PAUSE_FACTOR);
    }

    private void measure(String lineage) {
        List<Volume> volumes = table.ofLineage(lineage);
        var older = new LongObjectHashMap<Boolean>();
        for (Volume volume : volumes) {
            if (!folders.reaches(volume)) {
                continue;
            }
            var count = new Counter(volume, older, volumes.size() > 1);
            try {
                PlatformThread.run(() -> {
                    try (var files = folders.open(volume)) {
                        count.btrfsTop = ServedFiles.isOnBtrfs(files) ? files : null;
                        TreeWalker.walk(files, count);
                    }
                });
            } catch (IOException | FirepitException e) {
                if (stopped) {
                    return;
                }
                if (table.find(volume.id()).isPresent()) {
                    PeriodicJob.logFailure("measuring the volume " + volume.id(), e);
                }
                continue;
            }
            space.flush();
            table.setMeasured(
                    volume, count.partial ? Math.max(count.used, volume.usedBytes()) : count.used, count.shared);
            space.refresh(volume.tenant(), volume.id());
        }
    }

    private final class Counter implements TreeWalker.Visitor {
        private final Volume volume;
        private final LongObjectHashMap<Boolean> older;
        private final boolean hasRelatives;
        private final LongObjectHashMap<Boolean> linked = new LongObjectHashMap<>();

        @Nullable
        ConfinedFile btrfsTop;

        long used;
        long shared;
        boolean partial;

        Counter(Volume volume, LongObjectHashMap<Boolean> older, boolean hasRelatives) {
            this.volume = volume;
            this.older = older;
            this.hasRelatives = hasRelatives;
        }

        @Override
        public TreeWalker.Visitor visit(FileName name, ConfinedFile file, FileStatus status) throws IOException {
            if (stopped) {
                throw new IOException("the server is stopping");
            }
            used += VolumeSpace.NAME_BYTES;
            if (!status.isFolder() && status.links() > 1 && linked.put(status.inode(), Boolean.TRUE) != null) {
                return this;
            }
            long content = VolumeSpace.contentBytes(status)
                    + (btrfsTop == null ? 0 : BtrfsExtents.excessBytes(btrfsTop, status));
            used += content;
            if (hasRelatives
                    && older.put(versionOf(status), Boolean.TRUE) != null
                    && !volume.id().equals(volume.lineage())
                    && status.changed().isBefore(volume.createdAt())) {
                shared += VolumeSpace.NAME_BYTES + content;
            }
            return this;
        }

        @Override
        public void skip() {
            partial = true;
        }
    }

    private static long versionOf(FileStatus status) {
        Instant changed = status.changed();
        long nanos = changed.getEpochSecond() * 1_000_000_000 + changed.getNano();
        return status.inode() * 0x9E3779B97F4A7C15L + nanos;
    }
}
