package dev.firepit.fleet.cluster;

import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabHost;
import java.time.Duration;
import java.util.List;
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

    Duration lease() {
        return Deadlines.STEP;
    }

    @BeforeAll
    void start(Internet internet) {
        fleet = LabFleet.start(lease(), internet);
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
}
