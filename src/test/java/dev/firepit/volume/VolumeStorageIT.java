package dev.firepit.volume;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.volume.VolumesIT.randomBytes;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** Volumes in the store and in {@code volumes.dir}, through a full disk, a kill, a backup and a restore. */
@ExtendWith(Lab.class)
@Tag("long")
class VolumeStorageIT {
    private static final int MIB = 1 << 20;

    /** Makes one of each thing that a guest can, in the folder {@code $0}. */
    private static final String PLANT = """
            cd "$0" && mkdir -p 'a b/empty' && echo text >"a b/$(printf '\\377\\n')" && echo one >first && ln first 'a b/second' &&
            ln -s /etc/passwd link && mkfifo pipe && truncate -s 200M sparse && echo end >>sparse &&
            chown -h 12:34 first link && chmod 4751 first && chmod 1770 'a b' && touch -h -d @5.25 first link 'a b'
            """;

    private static final String DESCRIBE = """
            cd "$0" && find . -printf '%p %y %m %U:%G %T@ %l' \\( -type f -printf ' %s %n ' -exec cksum {} ';' -o -printf '\\n' \\) | LC_ALL=C sort | cat -v
            """;

    @TempDir
    Path temp;

    private static String describe(Path files) {
        return CommandResult.of("sh", "-c", DESCRIBE, files.toString())
                .succeeded()
                .stdout();
    }

    private static void plant(Path files) {
        CommandResult.of("sh", "-c", PLANT, files.toString()).succeeded();
    }

    @Test
    void volumesComeBackFromABackupAsTheyWere() throws IOException {
        Path shared = Files.createDirectory(temp.resolve("shared"));
        String backups = temp.resolve("backups").toString();
        String inStore;
        String inShared;
        Path sharedFiles;
        try (var source = LabServer.start(Map.of("FIREPIT_POOL_MAX", "0"))) {
            var volume = LabVolume.create(source.api(), "local");
            volume.put("data", randomBytes(40 * MIB)).expect(200);
            plant(volume.folderIn(source));
            volume.copy("clone", "clone");
            inStore = describe(volume.folderIn(source));
            assertThat(inStore).contains("./first f 4751 12:34 5.25");
            source.kill();

            source.set("FIREPIT_VOLUMES_DIR", shared.toString());
            source.restart();
            var outside = LabVolume.create(source.api(), "outside");
            outside.put("data", randomBytes(MIB + 5)).expect(200);
            Path original = shared.resolve(outside.id()).resolve("files");
            plant(original);
            inShared = describe(original);
            sharedFiles =
                    shared.resolve(outside.copy("snapshot", "copied").id()).resolve("files");
            assertThat(describe(sharedFiles)).isEqualTo(inShared);

            assertThat(source.cli("backup", backups).succeeded().stdout()).contains("Backup 1");
            assertThat(source.dataDir().resolve("store/backup")).doesNotExist();
            source.cli("backup", backups, "--keep", "1").succeeded();
            outside.write("newer", "kept");
            new LabVolume(source.api(), "copied").close();
        }

        try (var target = LabServer.unstarted(Map.of("FIREPIT_POOL_MAX", "0"))) {
            assertThat(target.cli("restore", backups).stderr()).contains("FIREPIT_VOLUMES_DIR");
            target.set("FIREPIT_VOLUMES_DIR", shared.toString());
            assertThat(target.cli("restore", backups).succeeded().stderr()).contains("exists already");
            target.restart();

            var clone = new LabVolume(target.api(), "clone");
            assertThat(describe(new LabVolume(target.api(), "local").folderIn(target)))
                    .isEqualTo(inStore);
            assertThat(describe(clone.folderIn(target))).isEqualTo(inStore);
            assertThat(describe(sharedFiles)).isEqualTo(inShared);
            assertThat(new LabVolume(target.api(), "outside").read("newer")).isEqualTo("kept");
            assertThat(exclusiveBytes(clone.folderIn(target).resolve("data"))).isLessThan(MIB);
            assertThat(exclusiveBytes(
                            clone.copy("clone", "again").folderIn(target).resolve("data")))
                    .isZero();
        }
    }

    @Test
    void aVolumeIsNotDeletedWhileItsFilesystemIsAway() throws IOException {
        Path shared = Files.createDirectory(temp.resolve("shared"));
        try (var server = LabServer.start(Map.of("FIREPIT_POOL_MAX", "0", "FIREPIT_VOLUMES_DIR", shared.toString()))) {
            var volume = LabVolume.create(server.api(), "outside");
            Path away = Files.move(shared, temp.resolve("away"));
            Files.createDirectory(shared);
            assertThat(server.api().delete("/volumes/outside").text()).contains("mount its filesystem");
            Files.delete(shared);
            Files.move(away, shared);
            volume.close();
            assertThat(shared).isEmptyDirectory();
        }
    }

    private static long exclusiveBytes(Path file) {
        String report = CommandResult.of("btrfs", "filesystem", "du", "--summarize", "--raw", file.toString())
                .succeeded()
                .stdout();
        return Long.parseLong(report.lines().toList().getLast().strip().split("\\s+", -1)[1]);
    }

    @Test
    void aVolumeGrowsTheStoreButLeavesRoomForSandboxes(SpareServer spare) throws Throwable {
        var settings = Map.of("FIREPIT_STORE_MAX_MIB", "3584", "FIREPIT_STORE_STEP_MIB", "256");
        spare.withSettings(settings, () -> {
            LabServer server = spare.server();
            byte[] piece = randomBytes(64 * MIB);
            try (var volume = LabVolume.create(server.api(), "greedy")) {
                Reply reply = volume.put("0", piece);
                for (int count = 1; reply.status() == 200 && count < 60; count++) {
                    reply = volume.put(String.valueOf(count), piece);
                }
                assertThat(reply.problem(507, "volume_full").toString()).contains("disk");
                assertThat(Files.size(server.dataDir().resolve("store.img"))).isGreaterThan(3072L * MIB);
                try (var sandbox = server.api().create()) {
                    assertThat(sandbox.sh("echo fits >file; sync; cat file")).isEqualTo("fits\n");
                }
            }
            try (var volume = LabVolume.create(server.api(), "next")) {
                eventually().untilAsserted(() -> volume.put("0", piece).expect(200));
            }
        });
    }
}
