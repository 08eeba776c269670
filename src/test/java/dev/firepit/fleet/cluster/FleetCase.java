package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static dev.firepit.lab.LabFleet.awaitStored;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.Reply;
import dev.firepit.lab.StateRecorder;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;

/** Gives a test class three hosts. After each test it undoes any faults, and deletes all sandboxes and checkpoints. */
@Tag("fleet")
@ExtendWith(Lab.class)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class FleetCase {
    LabFleet fleet;
    LabHost ash;
    LabHost birch;
    LabHost cedar;

    @BeforeAll
    void start(Internet internet) {
        fleet = LabFleet.start(LabFleet.SHORT_LEASE, internet);
        ash = fleet.host(0);
        birch = fleet.host(1);
        cedar = fleet.host(2);
    }

    @AfterAll
    void close() {
        if (fleet != null) {
            fleet.close();
        }
    }

    @AfterEach
    void deleteSandboxes() {
        fleet.restore();
        for (String kind : List.of("/sandboxes", "/checkpoints")) {
            ash.api()
                    .items(kind)
                    .forEach(item -> ash.api()
                            .delete(kind + "/" + item.path("id").asText())
                            .expect(204));
        }
    }

    static Reply tryExec(LabSandbox sandbox) {
        return sandbox.api().post(sandbox.path("/exec"), Map.of("argv", List.of("true")));
    }

    void awaitLost(LabSandbox sandbox) {
        eventually().until(() -> ash.seenBy(birch).path("state").asText().equals("lost"));
        assertThat(sandbox.state()).isEqualTo("lost");
    }

    StateRecorder storedByAsh() {
        StateRecorder recorder = birch.reach(StateRecorder.start(fleet.createOn(ash)));
        recorder.append("kept");
        recorder.sandbox().suspend();
        awaitStored(birch.api(), recorder.sandbox().path(""));
        return recorder;
    }

    /** Stops that host too, so that the sandbox can only come from the bucket. */
    void moveOffAsh(LabSandbox sandbox) {
        birch.server().cli("host", "drain", "ash").succeeded();
        ash.server().stop();
        assertThat(fleet.ownerOf(sandbox)).isNotSameAs(ash);
    }

    static void awaitRunning(LabSandbox sandbox) {
        eventually()
                .untilAsserted(
                        () -> sandbox.api().get(sandbox.path("/processes")).expect(200));
        assertThat(sandbox.state()).isEqualTo("running");
    }
}
