package dev.firepit.sandbox.lifecycle;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CatalogLock;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A suspend that keeps only the disk keeps every write that the guest has acknowledged. */
@Tag("heavy")
@ExtendWith(Lab.class)
class DiskSuspendIT {
    private static final Map<String, Boolean> DISK_ONLY = Map.of("memory", false);
    private static final String LOG = "/home/user/log";

    /** Prints each number once it is on the disk. */
    private static final String WRITER =
            "for i in $(seq 100000); do echo $i >>$0 && sync $0 && echo $i; sleep 0.05; done";

    private final LabServer server;
    private final LabClient api;

    DiskSuspendIT(SpareServer spare) {
        server = spare.server();
        api = server.api();
    }

    @Test
    void nothingIsAcknowledgedBetweenTheCaptureAndASlowCommit() throws SQLException, InterruptedException {
        try (var sandbox = api.create();
                var output = startWriter(sandbox)) {
            List<Path> before = server.stored("snapshots");
            CompletableFuture<Reply> suspend;
            try (var _ = new CatalogLock(server)) {
                suspend = CompletableFuture.supplyAsync(
                        () -> api.post(sandbox.path("/suspend"), DISK_ONLY), Thread::startVirtualThread);
                eventually().until(() -> !before.containsAll(server.stored("snapshots")));
                Thread.sleep(2000);
            }
            suspend.join().expect(200);

            assertResumesWithAllThatWasPrinted(sandbox, output);
        }
    }

    @Test
    void aFailedSuspendThawsTheGuestAndAnExpiryFlushesAPausedOne() throws SQLException {
        try (var sandbox = api.create();
                var output = startWriter(sandbox)) {
            try (var _ = new CatalogLock(server)) {
                api.post(sandbox.path("/suspend"), DISK_ONLY).problem(503, "catalog_busy");
            }
            sandbox.upload("/home/user/later", "thawed".getBytes(UTF_8));

            // The open stream means that the guest may have acknowledged more after the pause's own sync.
            sandbox.pause();
            api.patch(sandbox.path(""), Map.of("ttlSeconds", 1, "policy", Map.of("onExpiry", "suspendDisk")))
                    .expect(200);
            eventually().until(sandbox::state, "suspended"::equals);

            assertThat(sandbox.get().has("expiresAt")).isFalse();
            assertResumesWithAllThatWasPrinted(sandbox, output);
            assertThat(sandbox.download("/home/user/later")).asString(UTF_8).isEqualTo("thawed");
        }
    }

    private static EventReader startWriter(LabSandbox sandbox) {
        var output = EventReader.exec(sandbox, Map.of("argv", List.of("sh", "-c", WRITER, LOG)));
        output.untilPrinted("stdout", "2\n");
        return output;
    }

    private static void assertResumesWithAllThatWasPrinted(LabSandbox sandbox, EventReader output) {
        output.until("error");
        assertThat(sandbox.resume().has("notice")).as("a notice of lost writes").isFalse();
        assertThat(sandbox.download(LOG)).asString(UTF_8).startsWith(output.text("stdout"));
    }
}
