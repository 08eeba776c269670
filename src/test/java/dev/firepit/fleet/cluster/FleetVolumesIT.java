package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.SharedMount;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Volumes in a fleet: in one host's store, and on a shared filesystem. */
@Tag("long")
class FleetVolumesIT extends FleetCase {
    private static final int MIB = 1 << 20;

    @Test
    void everyHostForwardsToTheOneThatHasTheVolume() {
        List.of(ash, cedar).forEach(host -> LabFleet.setDraining(ash, host, true));
        var volume = LabVolume.create(ash.api(), "homed");
        List.of(ash, cedar).forEach(host -> LabFleet.setDraining(ash, host, false));
        volume.write("file", "text");
        LabVolume clone = volume.through(cedar.api()).copy("clone", "clone");
        LabClient api = cedar.api();
        JsonNode third = api.send(api.requestAtRoot("POST", "/volumes", Map.of("name", "third")))
                .expect(201)
                .json();
        String id = third.path("volumeID").asText();
        LabClient holder = ash.api().withKey(third.path("token").asText());
        holder.send(holder.requestAtRoot("PUT", "/volumecontent/" + id + "/file?path=a", "by token"))
                .expect(201);

        assertThat(api.items("/volumes"))
                .map(item -> item.path("host").asText())
                .containsOnly(birch.id());
        assertThat(clone.read("file")).isEqualTo("text");
        assertThat(new LabVolume(api, "third").read("a")).isEqualTo("by token");
        api.send(api.requestAtRoot("DELETE", "/volumes/" + id, "")).expect(204);
        clone.close();
        assertThat(birch.server().stored("volumes")).hasSize(1);

        birch.server().stop();
        ash.api().get(volume.route("", "file")).problem(503, "host_unreachable");
        assertThat(volume.get().path("name").asText()).isEqualTo("homed");
        fleet.restore();
        assertThat(volume.read("file")).isEqualTo("text");
        volume.close();
    }

    @Test
    void everyHostServesAVolumeOnASharedFilesystem(@TempDir Path unmounted) {
        try (var first = SharedMount.of(fleet.services().s3());
                var second = SharedMount.of(fleet.services().s3())) {
            try {
                Map.of(ash, first.path(), birch, second.path(), cedar, unmounted)
                        .forEach((host, folder) -> restartWith(host, folder.toString()));
                shareBetweenTwoHosts();
                eventually().untilAsserted(() -> assertThat(second.path()).isEmptyDirectory());
            } finally {
                fleet.hosts().forEach(host -> {
                    host.server().stop();
                    host.server().set("FIREPIT_VOLUMES_DIR", "");
                });
            }
        }
    }

    private void shareBetweenTwoHosts() {
        var volume = LabVolume.create(ash.api(), "shared", 3);
        LabVolume there = volume.through(birch.api());
        volume.write("a/file", "text");
        volume.put("large", new byte[2 * MIB]).expect(200);
        assertThat(volume.get().has("host")).isFalse();
        assertThat(cedar.api()
                        .post("/volumes", Map.of("name", "astray"))
                        .problem(500, "bad_setting")
                        .toString())
                .contains("mount the filesystem");
        ash.server().stop();

        eventually().untilAsserted(() -> assertThat(there.read("a/file")).isEqualTo("text"));
        there.put("more", new byte[2 * MIB]).problem(507, "volume_full");
        try (var clone = there.copy("clone", "clone")) {
            there.write("a/file", "changed");
            assertThat(clone.read("a/file")).isEqualTo("text");
            assertThat(clone.usedBytes()).isEqualTo(there.usedBytes());
        }
        there.close();
    }

    private static void restartWith(LabHost host, String folder) {
        host.server().set("FIREPIT_VOLUMES_DIR", folder);
        host.server().restart();
    }
}
