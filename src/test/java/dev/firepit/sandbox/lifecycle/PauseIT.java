package dev.firepit.sandbox.lifecycle;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.Reply;
import dev.firepit.lab.StateRecorder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Pause, suspend and resume keep processes, files and output streams intact. */
@ExtendWith(Lab.class)
class PauseIT {
    private final LabServer server;
    private final LabClient api;

    PauseIT(LabServer server) {
        this.server = server;
        this.api = server.api();
    }

    @Test
    void aPausedSandboxUsesNoCpuAndItsStreamsWait() throws InterruptedException {
        try (var sandbox = api.create(Map.of("ttlSeconds", 1800))) {
            JsonNode expiry = sandbox.get().path("expiresAt");
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            Proc vmm = Proc.vmmOf(server, sandbox);
            int busy = sandbox.start("sh", "-c", "sleep 301 & sleep 302 & while :; do :; done");
            try (var stream = recorder.attach(0)) {
                sandbox.pause();
                eventually().until(vmm::isIdle);
                assertRefused(sandbox, "paused", "/pause");
                assertRefusesCommands(sandbox, "paused");
                Thread.sleep(2000);

                assertThat(sandbox.resume().path("expiresAt")).isEqualTo(expiry);
                recorder.assertClockIsRight();
                assertThat(sandbox.run("pgrep", "-cx", "sleep")).isEqualTo("2\n");
                api.delete(sandbox.path("/processes/" + busy)).expect(204);
                recorder.assertHolds("a");
                sandbox.checkpoint(Map.of());
                sandbox.checkpoint(Map.of("kind", "disk"));
                recorder.append("b");
                stream.untilPrinted("stdout", " ab\n");
            }
            var count = Map.of("argv", List.of("pgrep", "-cx", "sleep"));
            eventually().until(() -> sandbox.exec(count).path("stdout").asText(), "0\n"::equals);
            assertRefused(sandbox, "running", "/resume");
            api.post(sandbox.path("/pause"), Map.of("keepMemory", false)).problem(400, "invalid_request");
        }
    }

    @Test
    void aSuspendedSandboxHoldsOnlyASnapshot() throws InterruptedException {
        try (var sandbox = api.create()) {
            var recorder = StateRecorder.start(sandbox);
            recorder.append("a");
            long offset;
            try (var stream = recorder.attach(0)) {
                stream.untilPrinted("stdout", " a\n");
                offset = stream.bytes("stdout").length;
            }
            recorder.append("b");
            Proc vmm = Proc.vmmOf(server, sandbox);
            Path folder = server.stored("vms").stream()
                    .filter(vm -> CommandResult.of("grep", "-q", "^" + vmm.pid() + " ", vm + "/process")
                                    .exitCode()
                            == 0)
                    .findFirst()
                    .orElseThrow();

            Path snapshot = server.snapshotMadeBy(sandbox::suspend);

            assertThat(folder).doesNotExist();
            eventually().until(() -> !Files.exists(vmm.path("cwd")));
            assertRefused(sandbox, "suspended", "/pause", "/suspend");
            assertRefusesCommands(sandbox, "suspended");
            Thread.sleep(3000);

            assertThat(sandbox.resume().has("notice")).isFalse();
            recorder.assertClockIsRight();
            recorder.append("c");
            recorder.assertHolds("abc");
            try (var rest = recorder.attach(offset)) {
                assertThat(rest.until("stdout").path("offset").asLong()).isEqualTo(offset);
                rest.untilPrinted("stdout", " abc\n");
                assertThat(rest.text("stdout")).matches("(?s)\\S+ ab\n\\S+ abc\n.*");
            }
            api.get(sandbox.path("/processes/99999")).problem(404, "process_not_found");
            // A fleet keeps it, in case the host is lost.
            eventually().until(() -> server.inFleet() || !Files.exists(snapshot));

            sandbox.pause();
            Path last = server.snapshotMadeBy(sandbox::suspend);
            sandbox.delete();
            eventually().until(() -> !Files.exists(snapshot) && !Files.exists(last));
        }
    }

    @Test
    void theAgentAnswersAfterEachOfManyPausesDuringTransfers() {
        try (var sandbox = api.create()) {
            Proc vmm = Proc.vmmOf(server, sandbox);
            var done = new AtomicBoolean();
            var transfers =
                    CompletableFuture.supplyAsync(() -> transferUntil(done, sandbox), Thread::startVirtualThread);
            try {
                for (int round = 0; round < 20; round++) {
                    sandbox.pause();
                    sandbox.resume();
                    assertThat(sandbox.run("echo", "round", "" + round)).isEqualTo("round " + round + "\n");
                }
            } finally {
                done.set(true);
            }
            assertThat(transfers.join()).isPositive();
            // A second has 100 ticks.
            eventually().until(() -> {
                long before = vmm.cpuTicks();
                Thread.sleep(1000);
                return vmm.cpuTicks() - before < 15;
            });
        }
    }

    /** A transfer may be refused for beginning in a pause, but one that has begun must arrive whole. */
    private int transferUntil(AtomicBoolean done, LabSandbox sandbox) {
        var content = new byte[512 * 1024];
        String file = sandbox.path("/files?path=/dev/shm/blob");
        int whole = 0;
        while (!done.get() || whole == 0) {
            new Random(whole).nextBytes(content);
            Reply written = api.put(file, content);
            Reply read = written.status() == 200 ? api.get(file) : written;
            if (read.status() == 200) {
                assertThat(read.bytes()).isEqualTo(content);
                whole++;
            } else {
                read.problem(409, "wrong_state");
            }
        }
        return whole;
    }

    private void assertRefused(LabSandbox sandbox, String state, String... verbs) {
        for (String verb : verbs) {
            assertNames(state, api.post(sandbox.path(verb)));
        }
    }

    private void assertRefusesCommands(LabSandbox sandbox, String state) {
        assertNames(state, api.post(sandbox.path("/exec"), Map.of("argv", List.of("true"))));
        assertNames(state, api.get(sandbox.path("/files/list?path=/")));
        assertThat(sandbox.state()).isEqualTo(state);
    }

    private static void assertNames(String state, Reply reply) {
        assertThat(reply.problem(409, "wrong_state").path("detail").asText()).contains("is " + state);
    }
}
