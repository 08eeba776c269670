package dev.firepit.backup;

import static dev.firepit.backup.Folders.assertRefused;
import static dev.firepit.backup.Folders.fingerprint;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.SQLException;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that data folders and backups from a newer version are refused and left unchanged. */
class NewerFormatIT {
    private static final String NEWER = "was written by a newer Firepit";

    @TempDir
    Path scratch;

    private static void assertRefusedUntouched(LabServer server, String evidence, String... commands)
            throws IOException {
        List<String> before = fingerprint(server.dataDir());
        for (String command : commands) {
            assertRefused(server.cli(command.split(" ", -1)), NEWER, evidence);
        }
        assertThat(fingerprint(server.dataDir())).isEqualTo(before);
    }

    @Test
    void aNewerDataFolderIsRefusedUntouched() throws IOException, SQLException {
        try (var server = Folders.unbooted()) {
            Path data = server.dataDir();
            String backups = scratch.resolve("backups").toString();
            String[] commands = {"serve", "park", "backup " + backups, "restore " + backups};
            server.cli("backup", backups).succeeded();
            // Even making a lock would be a change.
            Files.delete(data.resolve("server.lock"));

            Files.writeString(data.resolve("format"), "2\n");
            assertRefusedUntouched(server, "its format is 2", commands);
            Files.delete(data.resolve("format"));

            Path next = Files.createDirectory(scratch.resolve("next"));
            Files.writeString(next.resolve("V9999__future.sql"), "CREATE TABLE future (id TEXT);");
            Path killed = Files.createDirectory(scratch.resolve("killed"));
            List<String> files = List.of("catalog.db", "catalog.db-wal", "catalog.db-shm");
            try (var open = Folders.catalog(server).getConnection();
                    var statement = open.createStatement()) {
                // While this is open, the migration stays in SQLite's log.
                statement.execute("SELECT 1 FROM sandboxes");
                Folders.migrate(server, "classpath:catalog", "filesystem:" + next);
                for (String name : files) {
                    CommandResult.of("cp", data.resolve(name).toString(), killed.toString())
                            .succeeded();
                }
            }
            assertThat(data.resolve("catalog.db-wal")).doesNotExist();
            assertRefusedUntouched(server, "V9999__future.sql", commands);

            for (String name : files) {
                Files.copy(killed.resolve(name), data.resolve(name), StandardCopyOption.REPLACE_EXISTING);
            }
            assertRefusedUntouched(server, "V9999__future.sql", "serve", "setup --store");
            Files.delete(data.resolve("catalog.db-shm"));
            assertRefusedUntouched(server, "V9999__future.sql", "serve");
            assertRefused(server.cli("ls"), NEWER);

            // The upgrade never finished, so the older version may use the folder again.
            Files.copy(killed.resolve("catalog.db"), data.resolve("catalog.before-upgrade.db"));
            server.cli("backup", backups).succeeded();
        }
    }

    @Test
    void aNewerBackupIsRefusedBeforeAnythingIsWritten() throws IOException {
        Path backups = scratch.resolve("backups");
        try (var source = Folders.unbooted();
                var target = LabServer.unstarted(Folders.SMALL)) {
            source.cli("backup", backups.toString()).succeeded();
            Path manifest = backups.resolve("manifests/1.jsonl.gz");
            String text =
                    CommandResult.of("zcat", manifest.toString()).succeeded().stdout();

            for (String newer : List.of(
                    text.replace("\"format\":1", "\"format\":2"),
                    text.replace("\"layout\":1", "\"layout\":2"),
                    text.replace("\"migrations\":[", "\"migrations\":[\"V9999__future.sql\","))) {
                try (var packed = new GZIPOutputStream(Files.newOutputStream(manifest))) {
                    packed.write(newer.getBytes(UTF_8));
                }
                assertRefused(target.cli("restore", backups.toString()), NEWER);
            }
            assertThat(target.dataDir()).doesNotExist();

            Files.writeString(backups.resolve("firepit-backups"), "2\n");
            List<String> before = fingerprint(backups);
            assertRefused(source.cli("backup", backups.toString()), NEWER);
            assertThat(fingerprint(backups)).isEqualTo(before);
        }
    }
}
