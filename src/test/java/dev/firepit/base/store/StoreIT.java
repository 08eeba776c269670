package dev.firepit.base.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.settings.Settings;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A store in a real loop file, with no server. */
class StoreIT {
    private static final long MIB = 1 << 20;

    @TempDir
    Path folder;

    @Test
    void itGrowsForAllReservationsTogether() {
        Settings settings = settingsIn(folder);
        try (var undo = new Undo()) {
            undo.add(DataFolder.of(settings), Store::unmount);
            Store store = Store.open(settings);

            try (var _ = store.reserve(400 * MIB, false);
                    var _ = store.reserve(400 * MIB, false)) {
                assertThat(store.freeBytes()).isGreaterThan(800 * MIB + store.floor());
                assertThat(store.wouldGrow(store.freeBytes())).isFalse();
            }
        }
    }

    @Test
    void aNewStoreHasRoomForMetadataBeforeDataCanTakeItAll() {
        Settings settings = settingsIn(folder).with("store.step-mib", "1024");
        try (var undo = new Undo()) {
            var data = undo.add(DataFolder.of(settings), Store::unmount);
            Store.open(settings);

            String usage =
                    run("btrfs", "filesystem", "df", "--raw", data.store().toString());
            String total = usage.replaceFirst("(?s).*Metadata, single: total=(\\d+),.*", "$1");
            assertThat(Long.parseLong(total)).isGreaterThanOrEqualTo(64 * MIB);
        }
    }

    @Test
    void onADriveWithLargeSectorsItHasDirectIoAndLeavesNoDevice() throws IOException {
        Path image = folder.resolve("drive.img");
        HostFiles.setLength(image, 1024 * MIB);
        try (var undo = new Undo()) {
            String drive = run("losetup", "--find", "--show", "--sector-size", "4096", image.toString());
            undo.add(() -> run("losetup", "--detach", drive));
            run("mkfs.ext4", "-q", drive);
            Path mounted = Files.createDirectory(folder.resolve("drive"));
            run("mount", drive, mounted.toString());
            undo.add(() -> run("umount", "--lazy", mounted.toString()));
            Settings settings = settingsIn(mounted);
            var data = undo.add(DataFolder.of(settings), Store::unmount);

            Store.open(settings);

            assertThat(run(
                            "losetup",
                            "--noheadings",
                            "--output",
                            "DIO",
                            "--associated",
                            data.loopFile().toString()))
                    .isEqualTo("1");
            Store.unmount(data);
            Deadlines.eventually().until(() -> !Store.isAttached(data));
        }
    }

    private static Settings settingsIn(Path parent) {
        return Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"))
                .with("data-dir", parent.resolve("data").toString())
                .with("store.step-mib", "256")
                .with("store.floor-mib", "64");
    }

    private static String run(String... command) {
        return CommandResult.of(command).succeeded().stdout().strip();
    }
}
