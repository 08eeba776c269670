package dev.firepit.app.cli.host;

import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.server.HostSetup;
import dev.firepit.app.server.Server;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.maintenance.CatalogReader;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.settings.Settings;
import java.nio.file.Files;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;

/** The {@code firepit host join} command. */
@Command(name = "join", description = "Moves this stopped server's catalog into a new fleet's empty PostgreSQL.")
final class HostJoinCommand implements Callable<Integer> {
    @Option(names = "--dry-run", description = "Only say whether there is anything to move; the server may be running.")
    boolean dryRun;

    @Override
    public Integer call() {
        HostSetup.requireRoot();
        var settings = Settings.load();
        var data = DataFolder.of(settings);
        if (!Files.exists(data.catalog())) {
            Printer.line("Nothing to move: %s has no catalog of its own.".formatted(data.root()));
            return ExitCode.OK;
        }
        if (dryRun) {
            try (var own = CatalogReader.of(data)) {
                Printer.line((own.isUnused() ? "Nothing to move: %s is unused." : "%s would be moved.")
                        .formatted(data.catalog()));
            }
            return ExitCode.OK;
        }
        if (DatabaseUrl.of(settings).isEmpty()) {
            throw new FirepitException(ErrorCode.BAD_SETTING, "name the fleet's PostgreSQL in FIREPIT_DATABASE_URL");
        }
        return Server.join(settings);
    }
}
