package dev.firepit.app.cli.host;

import static dev.firepit.base.error.ErrorCode.INVALID_REQUEST;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.cli.terminal.TextTable;
import dev.firepit.app.server.HostSetup;
import dev.firepit.backup.BackupService;
import dev.firepit.backup.BackupSummary;
import dev.firepit.backup.BackupWriter;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.settings.Settings;
import dev.firepit.fleet.cluster.HostIdentity;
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

/** The {@code firepit backup} command and its subcommands. */
@Command(
        name = "backup",
        description = "Backs up the data folder, with the server running or not; also lists and drops backups.",
        subcommands = {BackupCommand.Ls.class, BackupCommand.Rm.class})
public final class BackupCommand implements Runnable {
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
        HostSetup.requireRoot();
        var settings = Settings.load();
        requireSingleHost(settings);
        BackupWriter.Result result = new BackupWriter(settings, Printer::note).into(folder.toAbsolutePath());
        noteDisks(result.summary(), "would come back");
        Printer.line("Backup %d holds %d snapshots; it read %s and added %s."
                .formatted(
                        result.summary().number(),
                        result.summary().snapshots(),
                        TextTable.bytes(result.readBytes()),
                        TextTable.bytes(result.addedBytes())));
        if (keep != null) {
            drop(folder, List.of(), kept);
        }
    }

    static void requireSingleHost(Settings settings) {
        var data = DataFolder.of(settings);
        // A host that has the setting, but hasn't moved its catalog yet, may well want a backup first.
        boolean toJoin = settings.server().databaseUrl().isPresent() && !Files.exists(data.catalog());
        if (toJoin || HostIdentity.ofMember(data).isPresent()) {
            throw new FirepitException(
                    WRONG_STATE,
                    "this host is in a fleet, whose data is in PostgreSQL and the bucket; back up and restore those with their own tools, and keep the master key");
        }
    }

    static void noteDisks(BackupSummary backup, String verb) {
        if (backup.disks() > 0) {
            Printer.note("sandboxes that weren't suspended (%d) %s stopped, with their disks as after a power cut"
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
        BackupService.Dropped dropped = BackupService.drop(folder.toAbsolutePath(), numbers, keep);
        dropped.numbers().forEach(number -> Printer.line("Dropped backup %d.".formatted(number)));
        Printer.line("Freed %s.".formatted(TextTable.bytes(dropped.freedBytes())));
    }

    @Command(name = "ls", description = "Lists the backups in a folder.")
    static final class Ls implements Runnable {
        @Parameters(paramLabel = "FOLDER", description = "The folder of backups.")
        Path folder = Path.of("");

        @Override
        public void run() {
            HostSetup.requireRoot();
            var table = new TextTable("BACKUP", "TAKEN", "SNAPSHOTS", "DISKS");
            for (BackupSummary backup : BackupService.list(folder.toAbsolutePath(), Printer::note)) {
                table.add(Stream.of(
                                backup.number(),
                                backup.createdAt().truncatedTo(ChronoUnit.SECONDS),
                                backup.snapshots(),
                                backup.disks())
                        .map(String::valueOf)
                        .toList());
            }
            Printer.line(table.text());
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
            HostSetup.requireRoot();
            drop(folder, numbers, kept);
        }
    }
}
