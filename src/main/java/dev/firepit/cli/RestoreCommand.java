package dev.firepit.cli;

import dev.firepit.backup.Restore;
import dev.firepit.backup.Summary;
import dev.firepit.host.DataFolder;
import dev.firepit.server.Setup;
import dev.firepit.settings.Settings;
import java.nio.file.Path;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "restore", description = "Fills an empty data folder from a backup.")
final class RestoreCommand implements Runnable {
    @Parameters(paramLabel = "FOLDER", description = "The folder of backups.")
    Path folder = Path.of("");

    @Option(names = "--backup", paramLabel = "NUMBER", description = "Which one; by default the newest.")
    @Nullable
    Integer number;

    @Override
    public void run() {
        Setup.requireRoot();
        var settings = Settings.load();
        BackupCommand.requireSingleHost(settings);
        Summary backup = new Restore(settings, Screen::note).from(folder.toAbsolutePath(), Optional.ofNullable(number));
        BackupCommand.noteDisks(backup, "are");
        Screen.line("Restored backup %d of %s into %s."
                .formatted(
                        backup.number(),
                        backup.createdAt().truncatedTo(ChronoUnit.SECONDS),
                        DataFolder.of(settings).root()));
    }
}
