package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabFleet.awaitStored;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabS3;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.Reply;
import dev.firepit.lab.StateRecorder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Faults of PostgreSQL and of the bucket. */
@Tag("long")
class FleetOutagesIT extends FleetCase {
    @Test
    void anOutageOfPostgresqlThatOutlastsTheLeasesKillsNoSandbox() {
        StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
        recorder.append("before");
        List<ProcessHandle> vms = ash.server().vmms();

        fleet.services().postgres().stop();
        assertThat(code(cedar.api().post("/sandboxes", Map.of()).expect(503)))
                .isIn("catalog_unavailable", "host_fenced");
        for (LabHost host : fleet.hosts()) {
            eventually()
                    .until(() -> code(host.api().get(recorder.sandbox().path("/processes")))
                            .equals("host_fenced"));
        }
        fleet.restore();

        awaitRunning(recorder.sandbox());
        recorder.assertHolds("before");
        assertThat(ash.server().vmms()).isEqualTo(vms);
        assertThat(cedar.api().items("/sandboxes")).hasSize(1);
    }

    @Test
    void anUploadThatTheBucketBreaksOffIsFinishedLater() {
        StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
        LabSandbox sandbox = recorder.sandbox();
        recorder.append("before");
        String sum = sandbox.sh("head -c 8M /dev/urandom >~/noise && md5sum ~/noise");

        fleet.stallUploads(ash, 2);
        String checkpoint = "/checkpoints/" + sandbox.checkpoint(Map.of());
        eventually().until(ash::hasDropped);
        fleet.services().s3().stop();
        fleet.heal();

        assertThat(recorder.append("-during")).isEqualTo("before-during");
        sandbox.suspend();
        assertThat(sandbox.get().path("storage").asText()).isEqualTo("local");
        assertThat(birch.api().get(checkpoint).json().path("storage").asText()).isEqualTo("local");

        fleet.restore();
        awaitStored(birch.api(), checkpoint);
        awaitStored(birch.api(), sandbox.path(""));
        moveOffAsh(sandbox);
        sandbox.resume();
        recorder.assertHolds("before-during");
        assertThat(sandbox.sh("md5sum ~/noise")).isEqualTo(sum);
    }

    @Test
    void aDamagedChunkIsRefusedAndSentAgainByTheHostThatHasACopy() {
        LabS3 s3 = fleet.services().s3();
        List<String> earlier = s3.keys();
        StateRecorder recorder = storedByAsh();
        String key = s3.keys().stream()
                .filter(candidate -> !earlier.contains(candidate) && !candidate.contains("/public/"))
                .findFirst()
                .orElseThrow();
        byte[] chunk = s3.get(key);
        chunk[chunk.length / 2] ^= 1;
        s3.put(key, chunk);
        moveOffAsh(recorder.sandbox());

        birch.api().post(recorder.sandbox().path("/resume")).problem(409, "snapshot_damaged");
        assertThat(recorder.sandbox().state()).isEqualTo("suspended");

        fleet.restore();
        awaitStored(birch.api(), recorder.sandbox().path(""));
        recorder.sandbox().resume();
        recorder.assertHolds("kept");
    }

    private static String code(Reply reply) {
        return reply.json().path("code").asText();
    }
}
