package dev.firepit.reliability;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.HostFiles;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A server that starts among damaged VM folders serves every sandbox that it can. */
@Tag("heavy")
@ExtendWith(Lab.class)
class DamagedVmsIT {
    @Test
    void aDamagedFileCostsAtMostItsOwnSandboxsMemory(SpareServer spare) throws IOException {
        LabServer server = spare.server();
        try (var truncated = server.api().create();
                var incomplete = server.api().create();
                var misnamed = server.api().create();
                var unharmed = server.api().create()) {
            truncated.sh("echo kept > note && sync");
            var recorder = StateRecorder.start(unharmed);
            recorder.append("alive");
            Proc orphan = Proc.vmmOf(server, truncated);
            Path half = Proc.folderOf(server, truncated).resolve("machine.json");
            Path empty = Proc.folderOf(server, incomplete).resolve("machine.json");
            Path wrong = Proc.folderOf(server, misnamed).resolve("machine.json");
            Path process = Proc.folderOf(server, unharmed).resolve("process");

            server.kill();
            damage(half, text -> text.substring(0, text.length() / 2));
            damage(empty, _ -> "{}");
            damage(wrong, text -> text.replace("\"vmm\":\"", "\"vmm\":\"x"));
            damage(process, text -> text.substring(0, text.length() / 2));
            server.restart();

            recorder.assertHolds("alive");
            assertThat(orphan.path("")).doesNotExist();
            assertThat(List.of(truncated, incomplete, misnamed)).allSatisfy(sandbox -> {
                assertThat(sandbox.state()).isEqualTo("failed");
                assertThat(sandbox.get().path("failure").asText()).contains("machine.json is damaged");
            });
            truncated.resume();
            assertThat(truncated.run("cat", "note")).isEqualTo("kept\n");
        }
    }

    @Test
    void aTemplatesDamagedSnapshotIsMadeAgain(SpareServer spare) throws Throwable {
        // A warm VM would hide the damage.
        spare.withSettings(Map.of("FIREPIT_POOL_MAX", "0"), () -> {
            LabServer server = spare.server();
            String snapshot;
            try (var first = server.api().create()) {
                snapshot = Files.readAllLines(Proc.folderOf(server, first).resolve("base-snapshot"))
                        .getFirst();
            }
            Files.writeString(server.dataDir().resolve("store/snapshots/" + snapshot + "/state.bin"), "cut short");

            try (var second = server.api().create()) {
                assertThat(second.run("echo", "served")).isEqualTo("served\n");
            }
            assertThat(server.log()).contains("making a template again");
        });
    }

    @Test
    @Tag("long")
    void aTemplateWhoseFilesAreWholeButWhoseMemoryWontRestoreIsMadeAgain(SpareServer spare) throws Throwable {
        spare.withSettings(Map.of("FIREPIT_POOL_MAX", "0"), () -> {
            LabServer server = spare.server();
            Path snapshot;
            try (var first = server.api().create()) {
                String id = Files.readAllLines(Proc.folderOf(server, first).resolve("base-snapshot"))
                        .getFirst();
                snapshot = server.dataDir().resolve("store/snapshots/" + id);
            }
            Path state = snapshot.resolve("state.bin");
            String whole = HostFiles.sha256(state);
            String foreign = HostFiles.sha256(Files.writeString(state, "the state of some other VMM"));
            damage(snapshot.resolve("manifest.json"), manifest -> manifest.replace(whole, foreign));

            try (var second = server.api().create()) {
                assertThat(second.run("echo", "served")).isEqualTo("served\n");
            }
            assertThat(server.log()).contains("making a template again, since couldn't start the VM");
        });
    }

    private static void damage(Path file, UnaryOperator<String> change) throws IOException {
        Files.writeString(file, change.apply(Files.readString(file)));
    }
}
