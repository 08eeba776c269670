package dev.firepit.tenant.quotas;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.concurrent.Parallel;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a host does when it is short of start permits, disk space or memory. */
@ExtendWith(Lab.class)
class AdmissionIT {
    private static final long MIB = 1 << 20;

    @Test
    void aBurstWaitsInTheQueueAndTheOverflowGetsRetryAfter(SpareServer spare) throws Throwable {
        spare.withSettings(
                Map.of(
                        "FIREPIT_ADMISSION_STARTS_AT_ONCE",
                        "1",
                        "FIREPIT_ADMISSION_QUEUE",
                        "2",
                        "FIREPIT_POOL_MAX",
                        "0"),
                () -> {
                    try (var tenant = LabTenant.make(spare.server().api())) {
                        List<Reply> replies =
                                Parallel.map(Collections.nCopies(30, "/sandboxes"), 30, tenant.api()::post);
                        assertThat(replies)
                                .filteredOn(reply -> reply.status() == 201)
                                .hasSizeBetween(3, SpareServer.MAX_VMS);
                        assertThat(replies)
                                .filteredOn(reply -> reply.status() != 201)
                                .allSatisfy(reply -> reply.problem(429, "no_capacity"))
                                .allMatch(reply -> reply.header("Retry-After").matches("[1-9]"))
                                .anyMatch(reply -> reply.text().contains("waiting to start"));
                    }
                });
    }

    @Test
    void belowTheFloorTheWriterIsPausedOthersAnswerAndDeletingWorks(SpareServer spare) throws IOException {
        LabServer server = spare.server();
        LabClient api = server.api();
        Path filler = server.dataDir().resolve("store/filler");
        try (LabSandbox writer = api.create();
                LabSandbox quiet = api.create();
                LabSandbox toDelete = api.create()) {
            fillUntil(filler, (SpareServer.FLOOR_MIB + 30) * MIB);
            int pid = writer.start("dd", "if=/dev/zero", "of=big", "bs=1M", "count=400", "oflag=direct");

            // By now its writes are only in the host's page cache.
            Deadlines.eventually()
                    .untilAsserted(() ->
                            assertThat(writer.get().path("notice").asText()).contains("heaviest writers"));
            assertThat(writer.state()).isEqualTo("paused");
            assertThat(quiet.sh("echo kept > note && sync && cat note")).isEqualTo("kept\n");
            Reply refusal = api.post("/sandboxes");
            refusal.problem(507, "store_full");
            assertThat(refusal.header("Retry-After")).isEqualTo("10");
            api.post(writer.path("/resume")).problem(507, "store_full");
            toDelete.delete();

            Files.delete(filler);
            CommandResult.of("btrfs", "filesystem", "sync", filler.getParent().toString())
                    .succeeded();
            Deadlines.eventually()
                    .untilAsserted(() -> assertThat(api.get(writer.path("/processes/" + pid))
                                    .expect(200)
                                    .json()
                                    .path("exitCode")
                                    .asInt(-1))
                            .isZero());
        } finally {
            Files.deleteIfExists(filler);
        }
    }

    /** Fills in steps, because btrfs may set more space aside for its metadata at any time. */
    private static void fillUntil(Path filler, long freeBytes) {
        long length = 0;
        for (int step = 0; step < 100; step++) {
            // The free space that btrfs reports is right only after a commit.
            CommandResult.of("btrfs", "filesystem", "sync", filler.getParent().toString())
                    .succeeded();
            long excess = filler.getParent().toFile().getUsableSpace() - freeBytes;
            if (excess < MIB) {
                return;
            }
            length += excess < 64 * MIB ? excess : excess / 2;
            CommandResult.of("fallocate", "--length", String.valueOf(length), filler.toString())
                    .succeeded();
        }
        throw new AssertionError("the store doesn't fill");
    }

    @Test
    void shortOfRealMemoryCreatesAreRefusedAndTheGrowerIsPaused(SpareServer spare) throws Throwable {
        LabClient api = spare.server().api();
        try (LabSandbox grower = api.create();
                LabSandbox quiet = api.create()) {
            quiet.run("true");
            // The reserve exceeds the available memory, while overcommit still leaves room for the sandboxes' nominal
            // sizes.
            long reserve = SpareServer.hostMemoryMib() - 600;
            try {
                spare.withSettings(
                        Map.of(
                                "FIREPIT_MEMORY_RESERVE_MIB",
                                String.valueOf(reserve),
                                "FIREPIT_MEMORY_OVERCOMMIT",
                                "10"),
                        () -> {
                            assertThat(api.post("/sandboxes")
                                            .problem(429, "no_capacity")
                                            .path("detail")
                                            .asText())
                                    .contains("available");
                            grower.start(
                                    "python3",
                                    "-c",
                                    "import time\nheld = []\nfor _ in range(70): held.append(b'x' * (4 << 20)); time.sleep(0.1)");
                            Deadlines.eventually()
                                    .untilAsserted(() -> assertThat(
                                                    grower.get().path("notice").asText())
                                            .contains("memory is nearly full"));
                            api.post(grower.path("/resume")).problem(429, "no_capacity");
                            quiet.run("true");
                        });
            } finally {
                spare.server().restart();
            }
            Deadlines.eventually().until(() -> grower.state().equals("running"));
        }
    }
}
