package dev.firepit.sandbox.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A damaged or incompatible snapshot, or a full store, fails the operation and leaves the sandbox as it was. */
@ExtendWith(Lab.class)
@Tag("heavy")
class DamageIT {
    private static final int MIB = 1 << 20;

    private LabServer server;
    private LabClient api;

    @BeforeEach
    void useTheSpareServer(SpareServer spare) {
        server = spare.server();
        api = server.api();
    }

    @Test
    void memoryFromAnotherCpuIsDiscardedOnlyWhenAsked() throws IOException {
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            String bootId = sandbox.run("cat", "/proc/sys/kernel/random/boot_id");
            Path file = server.snapshotMadeBy(sandbox::suspend).resolve("manifest.json");
            JsonNode manifest = LabClient.parse(Files.readString(file));
            manifest.withObjectProperty("platform").put("compatibility", "another CPU");
            Files.writeString(file, manifest.toString());

            JsonNode refusal = api.post(sandbox.path("/resume")).problem(409, "snapshot_incompatible");
            assertThat(refusal.path("detail").asText()).contains("another CPU", "fromDisk");
            assertThat(sandbox.state()).isEqualTo("suspended");

            JsonNode started = api.post(sandbox.path("/resume"), Map.of("fromDisk", true))
                    .expect(200)
                    .json();
            assertThat(started.path("notice").asText()).contains("from its disk");
            recorder.assertOnlyTheDiskHolds("a");
            assertThat(sandbox.run("cat", "/proc/sys/kernel/random/boot_id")).isNotEqualTo(bootId);
        }
    }

    @Test
    void aRollbackToADamagedCheckpointSaysSoAndChangesNothing() throws IOException {
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            Path snapshot = server.snapshotMadeBy(() -> sandbox.checkpoint(Map.of("name", "target")));
            recorder.append("b");
            JsonNode before = sandbox.get();

            for (String name : List.of("state.bin", "memory.img", "disk.img", "manifest.json")) {
                // Moved aside, not overwritten: the running VM has a link to the memory image.
                Path file = snapshot.resolve(name);
                Path whole = Files.move(file, snapshot.resolve("whole"));
                assertRollbackIsRefused(sandbox, false);
                Files.writeString(file, "cut short");
                assertRollbackIsRefused(sandbox, name.equals("state.bin"));
                Files.delete(file);
                Files.move(whole, file);
            }

            assertThat(sandbox.get()).isEqualTo(before);
            assertThat(sandbox.checkpoints()).hasSize(1);
            recorder.assertHolds("ab");
            sandbox.suspend();
            sandbox.resume();
            recorder.assertHolds("ab");
            sandbox.rollBack(Map.of("checkpoint", "target", "save", false));
            recorder.assertHolds("a");
        }
    }

    private void assertRollbackIsRefused(LabSandbox sandbox, boolean save) {
        Reply reply = api.post(sandbox.path("/rollback"), Map.of("checkpoint", "target", "save", save));
        assertThat(reply.problem(409, "snapshot_damaged").path("detail").asText())
                .contains("is damaged");
    }

    @Test
    void aFullStoreFailsTheCaptureAndNothingElse(SpareServer spare) throws Throwable {
        // With a minimum of free space, the capture would be refused before it began.
        spare.withSettings(Map.of("FIREPIT_STORE_FLOOR_MIB", "0"), this::captureIntoAFullStore);
    }

    private void captureIntoAFullStore() throws IOException {
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            sandbox.checkpoint(Map.of());
            var blob = new byte[32 * MIB];
            new Random(1).nextBytes(blob);
            sandbox.upload("/dev/shm/blob", blob);
            recorder.append("b");

            Path filler = server.dataDir().resolve("store/filler");
            try {
                fill(filler, 16 * MIB);
                for (String verb : List.of("/checkpoints", "/suspend")) {
                    assertThat(api.post(sandbox.path(verb))
                                    .problem(507, "store_full")
                                    .path("detail")
                                    .asText())
                            .contains("disk");
                    assertThat(sandbox.state()).isEqualTo("running");
                }
                recorder.append("c");
                recorder.assertHolds("abc");
                assertThat(sandbox.checkpoints()).hasSize(1);
                assertThat(server.stored("drafts")).isEmpty();
            } finally {
                Files.deleteIfExists(filler);
                syncStore();
            }

            try (var copy = api.create(Map.of("checkpoint", sandbox.checkpoint(Map.of())))) {
                recorder.in(copy).assertHolds("abc");
                assertThat(Arrays.mismatch(copy.download("/dev/shm/blob"), blob))
                        .isEqualTo(-1);
            }
        }
    }

    @Test
    @Tag("heavy")
    void aShutdownWithRoomForOnlyOneCaptureAtATimeLosesNothing(SpareServer spare) throws Throwable {
        spare.withSettings(Map.of("FIREPIT_POOL_MAX", "0"), () -> {
            Path filler = server.dataDir().resolve("store/filler");
            try (var one = api.create();
                    var other = api.create()) {
                List<LabSandbox> both = List.of(one, other);
                both.forEach(sandbox -> sandbox.sh("tr '\\0' x </dev/zero | head -c 1M >/tmp/m;"
                        + " for i in $(seq 10); do cat /tmp/m /tmp/m /tmp/m /tmp/m; done >/dev/shm/a;"
                        + " cat /dev/shm/a /dev/shm/a /dev/shm/a >/dev/shm/b; sync"));
                both.forEach(LabSandbox::pause);
                // Each has written a little over 160 MiB, which a capture holds twice for a moment. So two at once need
                // four times that, and in turn three.
                fill(filler, 590 * MIB);
                server.stop();
                try {
                    assertThat(server.cli("park").succeeded().stderr()).contains("suspended 2 of 2");
                } finally {
                    Store.mountIfPresent(DataFolder.of(Settings.from(server.env())));
                    Files.delete(filler);
                    syncStore();
                    server.restart();
                }

                for (LabSandbox sandbox : both) {
                    sandbox.resume();
                    assertThat(sandbox.sh("tail -c 3 /dev/shm/b")).isEqualTo("xxx");
                }
            }
        });
    }

    /** In rounds, since btrfs's estimate of what is free improves as it fills. */
    private void fill(Path filler, long left) throws IOException {
        Files.createFile(filler);
        var store = Files.getFileStore(filler);
        for (int round = 0; round < 20; round++) {
            syncStore();
            long excess = store.getUsableSpace() - left;
            if (excess < MIB) {
                return;
            }
            long step = excess > 64 * MIB ? excess * 3 / 4 : excess;
            CommandResult.of("fallocate", "-o", "" + Files.size(filler), "-l", "" + step, filler.toString())
                    .succeeded();
        }
        throw new AssertionError("the store didn't fill");
    }

    private void syncStore() {
        CommandResult.of(
                        "sync",
                        "--file-system",
                        server.dataDir().resolve("store").toString())
                .succeeded();
    }
}
