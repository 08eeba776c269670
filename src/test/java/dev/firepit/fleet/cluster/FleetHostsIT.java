package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabFleet.awaitStored;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.StateRecorder;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests hosts that are drained, stopped, killed or partitioned. */
@Tag("long")
class FleetHostsIT extends FleetCase {
    @Test
    void aDrainMovesOnlyWhatFitsAndStartsNoTimeToLive() {
        double threefold = birch.seenBy(ash).path("memoryMib").asDouble();
        birch.server().set("FIREPIT_MEMORY_OVERCOMMIT", String.valueOf(3 * 700 / threefold));
        birch.server().restart();
        try {
            LabFleet.setDraining(ash, birch, true);
            LabFleet.setDraining(ash, cedar, true);
            var request = Map.of("policy", Map.of("resumeTtlSeconds", 600));
            List<LabSandbox> both = List.of(ash.api().create(request), ash.api().create(request));
            LabFleet.setDraining(ash, birch, false);

            LabFleet.setDraining(ash, ash, true);

            eventually().untilAsserted(() -> {
                assertThat(both).map(fleet::ownerOf).containsExactlyInAnyOrder(ash, birch);
                assertThat(both).map(LabSandbox::state).containsOnly("running");
                assertThat(ash.seenBy(birch).path("notice").asText()).contains("no other host has room");
            });
            birch.server().cli("host", "undrain", "cedar").succeeded();
            eventually().untilAsserted(() -> {
                assertThat(both).map(fleet::ownerOf).containsExactlyInAnyOrder(birch, cedar);
                assertThat(both).map(LabSandbox::state).containsOnly("running");
            });
            assertThat(both).noneMatch(sandbox -> sandbox.get().has("expiresAt"));
        } finally {
            birch.server().set("FIREPIT_MEMORY_OVERCOMMIT", "3");
            birch.server().restart();
        }
    }

    @Test
    void aHostThatShutsDownAfterItsLeaseStillSuspendsItsSandboxes() {
        StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
        recorder.append("parked");
        ash.server().stop();
        awaitLost(recorder.sandbox());
        assertThat(birch.server().cli("ls").succeeded().stdout()).contains("lost");

        ash.server().cli("park").succeeded();

        assertThat(ash.server().vmms()).isEmpty();
        fleet.restore();
        eventually().until(() -> recorder.sandbox().state().equals("running"));
        recorder.assertHolds("parked");
    }

    @Test
    void aCreateRightAfterACheckpointGoesToTheHostThatHasIt() {
        LabSandbox sandbox = fleet.createOn(ash);

        LabSandbox copy = birch.api().create(Map.of("checkpoint", sandbox.checkpoint(Map.of())));

        assertThat(fleet.ownerOf(copy)).isSameAs(ash);
    }

    @Test
    void onlyALostHostIsRemovedAndItMayJoinAgain() {
        assertThat(ash.server().cli("host", "rm", "cedar").stderr()).contains("lost");
        cedar.server().stop();
        eventually().until(() -> cedar.seenBy(ash).path("state").asText().equals("lost"));

        ash.server().cli("host", "rm", "cedar").succeeded();

        assertThat(ash.server().cli("host", "ls").succeeded().stdout())
                .contains("birch")
                .doesNotContain("cedar");
        fleet.restore();
        assertThat(fleet.createOn(cedar).run("echo", "back")).isEqualTo("back\n");
    }

    @Test
    void aLostSandboxWithNothingStoredIsRefusedAResumeAndComesBackWithItsHost() {
        StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
        recorder.append("only-here");

        ash.server().kill();
        awaitLost(recorder.sandbox());
        Reply refused = birch.api().post(recorder.sandbox().path("/resume")).expect(409);
        assertThat(refused.json().path("detail").asText()).contains("checkpoint");

        fleet.restore();
        assertThat(recorder.sandbox().state()).isEqualTo("running");
        recorder.assertHolds("only-here");
    }

    @Test
    void aPartitionedHostsCopyCanNeitherBeReachedNorReachOutOnceItIsLost(Internet internet) throws IOException {
        LabSandbox sandbox =
                fleet.createOn(ash, birch.api(), Map.of("network", Map.of("allow", List.of("a.test:5432"))));
        sandbox.sh("echo stored >/dev/shm/word");
        sandbox.start("python3", "-c", Files.readString(Internet.resource("guest/beacon.py")));
        var recorder = StateRecorder.start(sandbox);
        awaitStored(birch.api(), "/checkpoints/" + sandbox.checkpoint(Map.of()));
        sandbox.sh("echo old >/dev/shm/word");
        eventually().until(() -> wordsHeard(internet).contains("old"));
        ProcessHandle oldVm = ash.server().vmms().getFirst();

        try (var stream = ash.reach(recorder).attach(0)) {
            fleet.partition(ash);
            awaitLost(sandbox);
            internet.takeEvents();
            tryExec(ash.reach(sandbox)).problem(503, "host_fenced");
            ash.api().post(sandbox.path("/checkpoints"), Map.of()).problem(503, "host_fenced");
            stream.untilEnd();
        }
        sandbox.resume();
        assertOnlyTheNewCopyIsHeard(internet);
        assertThat(oldVm.isAlive()).isTrue();

        fleet.restore();
        eventually().until(() -> !oldVm.isAlive());
        assertOnlyTheNewCopyIsHeard(internet);
        assertThat(ash.reach(sandbox).run("cat", "/dev/shm/word")).isEqualTo("stored\n");
        assertThat(sandbox.checkpoints()).hasSize(1);
    }

    @Test
    void aStoredTemplateOutlivesItsHostAndItsChunksLeaveTheBucketWithIt() {
        try (var tenant = LabTenant.make(birch.api())) {
            LabClient api = tenant.api();
            var recorder = StateRecorder.start(fleet.createOn(ash, api, Map.of()));
            recorder.append("template");
            String checkpoint = recorder.sandbox().checkpoint(Map.of());
            LabBuild.start(api, Map.of("template", "app", "checkpoint", checkpoint))
                    .awaitReady();
            eventually()
                    .until(() -> api.get("/templates/app")
                            .expect(200)
                            .json()
                            .at("/tags/0/storage")
                            .asText()
                            .equals("stored"));
            recorder.sandbox().delete();
            api.delete("/checkpoints/" + checkpoint).expect(204);

            ash.server().stop();

            recorder.in(api.create(Map.of("template", "app"))).assertHolds("template");
            assertThat(tenantsChunks()).isNotEmpty();
        }
        // Collection waits a lease at each of its steps.
        eventually()
                .atMost(Deadlines.BOOT)
                .pollInterval(Deadlines.seconds(3))
                .untilAsserted(() -> assertThat(tenantsChunks()).isEmpty());
    }

    private List<String> tenantsChunks() {
        return fleet.services().s3().keys().stream()
                .filter(key -> key.matches("chunks/(?!public/|default/).*"))
                .toList();
    }

    /** Checks everything that arrived since the last read, and several more rounds of the beacon. */
    private static void assertOnlyTheNewCopyIsHeard(Internet internet) {
        var words = new ArrayList<>(wordsHeard(internet));
        int wanted = words.size() + 8;
        eventually().until(() -> words.addAll(wordsHeard(internet)) && words.size() >= wanted);
        assertThat(words).containsOnly("stored");
    }

    private static List<String> wordsHeard(Internet internet) {
        return internet.takeEvents("bytes").stream()
                .flatMap(event -> event.path("data").asText().lines())
                .toList();
    }
}
