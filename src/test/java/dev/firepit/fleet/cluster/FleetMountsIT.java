package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.SharedMount;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Sandboxes with volumes in a fleet: placed at a volume's host, or moved on a shared filesystem. */
@Tag("long")
class FleetMountsIT extends FleetCase {
    /** Keeps a file open in its working folder, and appends each line that it gets. */
    private static final String APPENDER =
            "mkfifo /tmp/lines; mkdir -p /data/a/b; cd /data/a/b; exec 3>log 4<>/tmp/lines; touch /tmp/ready;"
                    + " while read -r line <&4; do echo $line >&3; touch $line; done";

    private static Map<String, Object> mount(LabVolume volume) {
        return Map.of("name", volume.name(), "path", "/data");
    }

    @Test
    void aSandboxRunsOnTheHostWhoseStoreHasItsVolume() {
        List.of(ash, cedar).forEach(host -> LabFleet.setDraining(ash, host, true));
        var volume = LabVolume.create(ash.api(), "homed");
        List.of(ash, cedar).forEach(host -> LabFleet.setDraining(ash, host, false));
        try (volume;
                var elsewhere = fleet.createOn(ash);
                var sandbox = ash.api().create(Map.of("volumes", List.of(mount(volume))))) {
            assertThat(fleet.ownerOf(sandbox)).isSameAs(birch);
            sandbox.sh("echo text >/data/file");
            ash.api().post(elsewhere.path("/volumes"), mount(volume)).problem(409, "wrong_state");
            ash.api().delete("/volumes/homed").problem(409, "volume_in_use");

            LabFleet.setDraining(ash, birch, true);
            eventually()
                    .untilAsserted(
                            () -> assertThat(birch.seenBy(ash).path("notice").asText())
                                    .contains(sandbox.id(), "mounts a volume"));
            sandbox.suspend();
            cedar.reach(sandbox).resume();
            assertThat(fleet.ownerOf(sandbox)).isSameAs(birch);
            assertThat(sandbox.run("cat", "/data/file")).isEqualTo("text\n");
        }
    }

    @Test
    void openFilesOnASharedFilesystemSurviveAMoveToAnotherHost() {
        try (var first = SharedMount.of(fleet.services().s3());
                var second = SharedMount.of(fleet.services().s3())) {
            try {
                Map.of(ash, first, birch, second).forEach((host, shared) -> {
                    host.server().set("FIREPIT_VOLUMES_DIR", shared.path().toString());
                    host.server().restart();
                });
                moveAnAppender();
            } finally {
                for (LabHost host : List.of(ash, birch)) {
                    host.server().stop();
                    host.server().set("FIREPIT_VOLUMES_DIR", "");
                }
            }
        }
    }

    private void moveAnAppender() {
        try (var volume = LabVolume.create(birch.api(), "shared");
                var sandbox = fleet.createOn(ash, birch.api(), Map.of("volumes", List.of(mount(volume))))) {
            sandbox.start("bash", "-c", APPENDER);
            sandbox.sh("until [ -e /tmp/ready ]; do sleep 0.1; done");
            append(sandbox, "before");
            LabFleet.setDraining(birch, cedar, true);
            moveOffAsh(sandbox);
            awaitRunning(sandbox);
            append(sandbox, "after");
            assertThat(volume.read("a/b/log")).isEqualTo("before\nafter\n");
        }
    }

    private static void append(LabSandbox sandbox, String line) {
        sandbox.sh("echo %s >/tmp/lines".formatted(line));
        eventually().untilAsserted(() -> sandbox.run("test", "-e", "/data/a/b/" + line));
        sandbox.run("sync");
    }
}
