package dev.firepit.backup;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;
import org.sqlite.SQLiteDataSource;

/** Makes data folders without booting a VM, and inspects folders for the backup tests. */
final class Folders {
    static final Map<String, String> SMALL = Map.of("FIREPIT_STORE_STEP_MIB", "256");

    private Folders() {}

    /** Makes the data folder of a stopped server that has no snapshots. */
    static LabServer unbooted() throws IOException {
        var server = LabServer.unstarted(SMALL);
        server.cli("setup", "--store").succeeded();
        migrate(server, "classpath:catalog");
        Files.writeString(server.dataDir().resolve("master-key"), "A".repeat(43) + "=\n");
        Files.writeString(server.dataDir().resolve("api-key"), "first\n");
        Files.writeString(server.dataDir().resolve("park.properties"), "firepit.data-dir=" + server.dataDir());
        return server;
    }

    static SQLiteDataSource catalog(LabServer server) {
        var source = new SQLiteDataSource();
        source.setUrl(Catalog.url(server.dataDir().resolve("catalog.db")));
        return source;
    }

    static void migrate(LabServer server, String... locations) {
        Flyway.configure()
                .dataSource(catalog(server))
                .locations(locations)
                .load()
                .migrate();
    }

    /** Lists every path with its modification time and checksum. */
    static List<String> fingerprint(Path folder) throws IOException {
        var lines = new ArrayList<String>();
        try (Stream<Path> paths = Files.walk(folder)) {
            for (Path path : paths.sorted().toList()) {
                String content = Files.isDirectory(path)
                        ? ""
                        : CommandResult.of("cksum", path.toString()).succeeded().stdout();
                lines.add("%s %s %s".formatted(path, Files.getLastModifiedTime(path), content));
            }
        }
        return lines;
    }

    static List<Path> chunks(Path backups) throws IOException {
        if (!Files.exists(backups.resolve("chunks"))) {
            return List.of();
        }
        try (Stream<Path> paths = Files.walk(backups.resolve("chunks"))) {
            return paths.filter(Files::isRegularFile).sorted().toList();
        }
    }

    static void assertRefused(CommandResult run, String... causes) {
        assertThat(run.exitCode()).as("%s", run).isOne();
        assertThat(run.stderr()).hasLineCount(1).contains(causes);
    }
}
