package dev.firepit.app.cli.host;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.server.HostSetup;
import dev.firepit.backup.BackupRestorer;
import dev.firepit.backup.BackupSummary;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.settings.Settings;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The {@code firepit restore} command. */
@Command(name = "restore", description = "Fills an empty data folder from a backup.")
public final class RestoreCommand implements Runnable {
    @Parameters(paramLabel = "FOLDER", description = "The folder of backups.")
    Path folder = Path.of("");

    @Option(names = "--backup", paramLabel = "NUMBER", description = "Which one; by default the newest.")
    @Nullable
    Integer number;

    @Override
    public void run() {
        HostSetup.requireRoot();
        var settings = Settings.load();
        BackupCommand.requireSingleHost(settings);
        BackupSummary backup =
                new BackupRestorer(settings, Printer::note).from(folder.toAbsolutePath(), Optional.ofNullable(number));
        BackupCommand.noteDisks(backup, "are");
        Printer.line("Restored backup %d of %s into %s."
                .formatted(
                        backup.number(),
                        backup.createdAt().truncatedTo(ChronoUnit.SECONDS),
                        DataFolder.of(settings).root()));
    }
}
