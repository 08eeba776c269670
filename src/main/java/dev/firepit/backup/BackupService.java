package dev.firepit.backup;

import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;

import dev.firepit.backup.chunk.ChunkSweeper;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.vm.chunk.CorruptDataException;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Lists and drops the backups in a folder. It needs no data folder. */
public final class BackupService {
    public record Dropped(List<Integer> numbers, long freedBytes) {}

    private BackupService() {}

    /** Lists the backups, oldest first. A backup that can't be read is left out and reported to {@code notes}. */
    public static List<BackupSummary> list(Path folder, Consumer<String> notes) {
        try (var backups = BackupFolder.openToRead(folder)) {
            var summaries = new ArrayList<BackupSummary>();
            for (BackupManifest manifest : backups.all()) {
                try {
                    summaries.add(BackupSummary.of(manifest.number(), manifest.header()));
                } catch (CorruptDataException | FirepitException e) {
                    notes.accept("backup %d can't be read: %s".formatted(manifest.number(), e.getMessage()));
                }
            }
            return summaries;
        } catch (IOException e) {
            throw FirepitException.couldNot("read the backups in " + folder, e);
        }
    }

    /** Deletes these backups and all but the newest {@code keep} of the rest, and then every unused chunk. */
    public static Dropped drop(Path folder, List<Integer> numbers, int keep) {
        // The sweeper's table goes in the temporary folder, because the backups' disk may be full.
        try (var backups = BackupFolder.openToChange(folder);
                var sweeper = new ChunkSweeper(backups.chunks(), Path.of(System.getProperty("java.io.tmpdir")))) {
            var unwanted = new ArrayList<>(
                    numbers.stream().distinct().map(backups::require).toList());
            var kept = new ArrayList<>(backups.all());
            kept.removeAll(unwanted);
            while (kept.size() > keep) {
                unwanted.add(kept.removeFirst());
            }
            for (BackupManifest manifest : kept) {
                mark(manifest, sweeper, folder);
            }
            backups.delete(unwanted);
            return new Dropped(
                    unwanted.stream().map(BackupManifest::number).sorted().toList(), sweeper.deleteTheRest());
        } catch (IOException e) {
            throw FirepitException.couldNot("drop backups from " + folder, e);
        }
    }

    private static void mark(BackupManifest manifest, ChunkSweeper sweeper, Path folder) throws IOException {
        try {
            manifest.forEach(entry -> sweeper.keep(entry.content()));
        } catch (CorruptDataException e) {
            throw new FirepitException(
                    SNAPSHOT_DAMAGED,
                    "nothing was dropped, since there is no telling what backup %d needs: %s; drop it with `%s`"
                            .formatted(
                                    manifest.number(),
                                    e.getMessage(),
                                    Hint.command("backup rm %s %d".formatted(folder, manifest.number()))),
                    e);
        }
    }
}
