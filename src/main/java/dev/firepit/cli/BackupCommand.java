package dev.firepit.cli;

import static dev.firepit.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.backup.Backup;
import dev.firepit.backup.Backups;
import dev.firepit.backup.Summary;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Hint;
import dev.firepit.fleet.Identity;
import dev.firepit.host.DataFolder;
import dev.firepit.server.Setup;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "backup",
        description = "Backs up the data folder, with the server running or not; also lists and drops backups.",
        subcommands = {BackupCommand.Ls.class, BackupCommand.Rm.class})
final class BackupCommand implements Runnable {
    @Parameters(arity = "0..1", paramLabel = "FOLDER", description = "A new or empty folder, or one with backups.")
    @Nullable
    Path folder;

    @Option(names = "--keep", paramLabel = "N", description = "Afterwards, drop all but the newest N backups.")
    @Nullable
    Integer keep;

    @Override
    public void run() {
        if (folder == null) {
            throw new FirepitException(
                    INVALID_REQUEST,
                    "name the folder to back up to; see `%s`".formatted(Hint.command("backup --help")));
        }
        int kept = toKeep(keep);
        Setup.requireRoot();
        var settings = Settings.load();
        requireSingleHost(settings);
        Backup.Result result = new Backup(settings, Screen::note).into(folder.toAbsolutePath());
        noteDisks(result.summary(), "would come back");
        Screen.line("Backup %d holds %d snapshots; it read %s and added %s."
                .formatted(
                        result.summary().number(),
                        result.summary().snapshots(),
                        Table.bytes(result.readBytes()),
                        Table.bytes(result.addedBytes())));
        if (keep != null) {
            drop(folder, List.of(), kept);
        }
    }

    static void requireSingleHost(Settings settings) {
        var data = DataFolder.of(settings);
        // One that has the setting, but has yet to move its catalog, may well want a backup first.
        boolean toJoin = settings.optional(Setting.DATABASE_URL).isPresent() && !Files.exists(data.catalog());
        if (toJoin || Identity.ofMember(data).isPresent()) {
            throw new FirepitException(
                    WRONG_STATE,
                    "this host is in a fleet, whose data is in PostgreSQL and the bucket; back up and restore those with their own tools, and keep the master key");
        }
    }

    static void noteDisks(Summary backup, String verb) {
        if (backup.disks() > 0) {
            Screen.note("sandboxes that weren't suspended (%d) %s stopped, with their disks as after a power cut"
                    .formatted(backup.disks(), verb));
        }
    }

    private static int toKeep(@Nullable Integer keep) {
        if (keep != null && keep < 1) {
            throw FirepitException.invalid("--keep", "must be 1 or more");
        }
        return Objects.requireNonNullElse(keep, Integer.MAX_VALUE);
    }

    private static void drop(Path folder, List<Integer> numbers, int keep) {
        Backups.Dropped dropped = Backups.drop(folder.toAbsolutePath(), numbers, keep);
        dropped.numbers().forEach(number -> Screen.line("Dropped backup %d.".formatted(number)));
        Screen.line("Freed %s.".formatted(Table.bytes(dropped.freedBytes())));
    }

    @Command(name = "ls", description = "Lists the backups in a folder.")
    static final class Ls implements Runnable {
        @Parameters(paramLabel = "FOLDER", description = "The folder of backups.")
        Path folder = Path.of("");

        @Override
        public void run() {
            Setup.requireRoot();
            var table = new Table("BACKUP", "TAKEN", "SNAPSHOTS", "DISKS");
            for (Summary backup : Backups.list(folder.toAbsolutePath(), Screen::note)) {
                table.add(Stream.of(
                                backup.number(),
                                backup.createdAt().truncatedTo(ChronoUnit.SECONDS),
                                backup.snapshots(),
                                backup.disks())
                        .map(String::valueOf)
                        .toList());
            }
            Screen.line(table.text());
        }
    }

    @Command(name = "rm", description = "Drops backups, and the data that no other one needs.")
    static final class Rm implements Runnable {
        @Parameters(index = "0", paramLabel = "FOLDER", description = "The folder of backups.")
        Path folder = Path.of("");

        @Parameters(index = "1..*", paramLabel = "BACKUP", description = "Their numbers.")
        List<Integer> numbers = new ArrayList<>();

        @Option(names = "--keep", paramLabel = "N", description = "Drop all but the newest N backups.")
        @Nullable
        Integer keep;

        @Override
        public void run() {
            if (numbers.isEmpty() && keep == null) {
                throw new FirepitException(INVALID_REQUEST, "name the backups to drop, or give --keep");
            }
            int kept = toKeep(keep);
            Setup.requireRoot();
            drop(folder, numbers, kept);
        }
    }
}
