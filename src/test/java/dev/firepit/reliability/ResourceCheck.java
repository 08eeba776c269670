package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import java.nio.file.Path;
import java.util.List;

/** Checks that a {@link SpareServer} leaks no VM, draft or snapshot once its operations have ended. */
final class ResourceCheck {
    private static final int WARM_VMS = 1;

    private final LabServer server;
    private final List<Path> earlierSnapshots;

    /** Snapshots that are there by now belong to templates and to other tests. */
    ResourceCheck(LabServer server) {
        this.server = server;
        this.earlierSnapshots = server.stored("snapshots");
    }

    /** Waits until there is nothing but the warm VM and what is given. Checkpoints may share a snapshot. */
    void assertOnly(long vms, long maxSnapshots) {
        eventually().untilAsserted(() -> {
            assertThat(server.vmFolders()).as("VMs' folders").hasSize((int) vms + WARM_VMS);
            assertThat(server.vmms()).as("VMMs").hasSize((int) vms + WARM_VMS);
            assertThat(server.stored("drafts")).as("drafts").isEmpty();
            assertThat(server.stored("snapshots"))
                    .filteredOn(snapshot -> !earlierSnapshots.contains(snapshot))
                    .as("new snapshots")
                    .hasSizeLessThanOrEqualTo((int) maxSnapshots);
        });
    }
}
