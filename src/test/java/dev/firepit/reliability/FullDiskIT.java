package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The data folder has a small filesystem to itself, and another program fills that and the store to the last block. */
@Tag("heavy")
class FullDiskIT {
    @Test
    void sandboxesAnswerAndDeletingWorks() throws IOException {
        try (var server = LabServer.unstarted(
                Map.of("FIREPIT_POOL_MAX", "0", "FIREPIT_STORE_STEP_MIB", "3072", "FIREPIT_STORE_MAX_MIB", "3072"))) {
            String folder = Files.createDirectory(server.dataDir()).toString();
            CommandResult.of("mount", "-t", "tmpfs", "-o", "size=4200m,mode=700", "small", folder)
                    .succeeded();
            try {
                server.restart();
                fillAndDelete(server);
            } finally {
                server.cli("down", "--yes").succeeded();
                eventually()
                        .untilAsserted(() -> CommandResult.of("umount", folder).succeeded());
            }
        }
    }

    private static void fillAndDelete(LabServer server) throws IOException {
        LabClient api = server.api();
        List<Path> fillers = List.of(
                server.dataDir().resolve("store/filler"), server.dataDir().resolve("filler"));
        LabSandbox running = api.create();
        LabSandbox suspended = api.create();
        String checkpoint = suspended.checkpoint(Map.of());
        suspended.suspend();
        // The catalog's log must have to grow.
        server.restart();
        try (var bystander = new Bystander(api)) {
            bystander.assertAnswers();
            fillers.forEach(FullDiskIT::fill);

            api.post("/sandboxes").problem(507, "store_full");
            api.post(running.path("/checkpoints")).problem(507, "store_full");
            bystander.assertAnswers();
            running.delete();
            suspended.delete();
            api.delete("/checkpoints/" + checkpoint).expect(204);
            assertThat(server.dataDir().resolve("ballast")).doesNotExist();
            assertThat(api.items("/sandboxes")).hasSize(1);
            bystander.assertAnswers();
        }

        for (Path filler : fillers) {
            Files.delete(filler);
        }
        CommandResult.of(
                        "sync",
                        "--file-system",
                        server.dataDir().resolve("store").toString())
                .succeeded();
        try (var sandbox = api.create()) {
            assertThat(sandbox.run("echo", "again")).isEqualTo("again\n");
        }
        eventually().until(() -> Files.exists(server.dataDir().resolve("ballast")));
    }

    private static void fill(Path filler) {
        long bulk = filler.getParent().toFile().getUsableSpace() * 9 / 10;
        CommandResult.of("fallocate", "--length", String.valueOf(bulk), filler.toString());
        assertThat(CommandResult.of("dd", "if=/dev/zero", "of=" + filler, "bs=64k", "oflag=append", "conv=notrunc")
                        .stderr())
                .contains("No space left");
    }
}
