package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A failing VMM, a stalled client or a locked catalog affects only the calls that depend on it. */
@ExtendWith(Lab.class)
@Tag("heavy")
class FaultsIT {
    private static final int STALLED_CLIENTS = 8;
    private static final int WAITING_WRITERS = 100;

    private LabServer server;
    private LabClient api;
    private ResourceCheck resources;
    private Bystander bystander;
    private LabSandbox victim;

    @BeforeEach
    void createBoth(SpareServer spare) {
        server = spare.server();
        api = server.api();
        resources = new ResourceCheck(server);
        bystander = new Bystander(api);
        victim = api.create();
    }

    @AfterEach
    void deleteBoth() {
        try (var _ = bystander) {
            victim.close();
        }
        resources.assertOnly(0, 0);
    }

    @Test
    void aKilledVmmFailsItsOwnSandboxAndItsOpenCalls() {
        Proc vmm = Proc.vmmOf(server, victim);
        try (var stream = EventReader.exec(victim, Map.of("argv", List.of("sleep", "600")))) {
            stream.until("start");
            vmm.kill();
            assertThat(stream.until("error").path("code").asText()).isEqualTo("guest_fault");
        }
        assertThat(failureOf(victim)).startsWith("its VMM was killed");
        bystander.assertAnswers();
    }

    @Test
    void aVmmThatStopsAnsweringIsEndedAndItsDiskKept() {
        victim.run("sh", "-c", "echo kept >note; sync");
        Proc vmm = Proc.vmmOf(server, victim);
        vmm.signal("STOP");
        bystander.assertAnswers();

        assertThat(failureOf(victim)).startsWith("its VMM stopped answering");
        assertThat(vmm.path("")).doesNotExist();
        victim.resume();
        assertThat(victim.run("cat", "note")).isEqualTo("kept\n");
    }

    @Test
    void aVmmThatIsSilentOnlyOnTheServersConnectionRunsOn() {
        var recorder = StateRecorder.start(victim);
        recorder.append("alive");
        Proc vmm = Proc.vmmOf(server, victim);
        victim.pause();
        String script = Internet.resource("host/stall_connection.py").toString();
        CommandResult.of("python3", "-B", script, "" + server.pid(), "" + vmm.pid())
                .succeeded();

        victim.resume();

        recorder.assertHolds("alive");
        assertThat(server.log()).contains("answered only on a fresh connection");
    }

    @Test
    void aPausedVmmIsLeftAloneUntilACallFindsItStuck() throws InterruptedException {
        Proc vmm = Proc.vmmOf(server, victim);
        victim.pause();
        vmm.signal("STOP");
        // Had it been asked anything, it would have failed by now.
        Thread.sleep(SpareServer.STALL_TIMEOUT.multipliedBy(2));
        assertThat(victim.state()).isEqualTo("paused");

        JsonNode refusal = api.post(victim.path("/resume")).problem(500, "vmm_fault");
        assertThat(refusal.path("detail").asText()).contains("its VMM stopped answering");
        assertThat(failureOf(victim)).startsWith("its VMM stopped answering");
    }

    @Test
    void aCreateGetsPastAWarmVmThatIsStuck() {
        resources.assertOnly(2, 0);
        var vmms = new HashSet<>(Proc.vmmsOf(server));
        vmms.remove(Proc.vmmOf(server, victim));
        vmms.remove(Proc.vmmOf(server, bystander.sandbox()));
        Proc warm = vmms.iterator().next();
        eventually().until(warm::isIdle);
        warm.signal("STOP");
        try (var created = api.create()) {
            assertThat(created.run("echo", "new")).isEqualTo("new\n");
        }
        eventually().until(() -> !Files.exists(warm.path("")));
    }

    @Test
    @Tag("long")
    void aResumeGetsPastAVmThatDiesAsItStarts() {
        resources.assertOnly(2, 0);
        victim.suspend();
        var known = new HashSet<>(server.vmms());
        var resumed = CompletableFuture.runAsync(victim::resume, Thread::startVirtualThread);
        eventually()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(1))
                .until(
                        () -> server.vmms().stream()
                                .filter(vmm -> !known.contains(vmm))
                                .findAny(),
                        Optional::isPresent)
                .orElseThrow()
                .destroyForcibly();
        resumed.join();
        assertThat(victim.run("echo", "second")).isEqualTo("second\n");
        assertThat(server.log()).contains("is tried again");
    }

    @Test
    void clientsThatStopReadingHoldUpOnlyTheirOwnCommands() throws IOException {
        var process = new Proc(server.pid());
        var clients = new ArrayList<Socket>();
        try {
            for (int i = 0; i < STALLED_CLIENTS; i++) {
                clients.add(execAndNeverRead("{\"argv\": [\"cat\", \"/dev/zero\"]}"));
            }
            eventually().until(() -> outputs().size() == STALLED_CLIENTS);
            var earlier = new AtomicReference<List<Long>>(List.of());
            List<Long> stalled = eventually()
                    .pollInterval(Duration.ofSeconds(1))
                    .until(this::outputs, now -> !now.contains(0L) && now.equals(earlier.getAndSet(now)));
            // No more than the sockets' buffers hold, so the server isn't keeping it for them.
            assertThat(stalled).allMatch(bytes -> bytes < 16 << 20);

            bystander.assertAnswers();
            assertThat(victim.run("echo", "same")).isEqualTo("same\n");
            victim.pause();
            victim.resume();
            victim.delete();
            resources.assertOnly(1, 0);
            List<String> held = process.descriptors();
            for (Socket client : clients) {
                client.close();
            }
            eventually().untilAsserted(() -> {
                var released = new ArrayList<>(held);
                released.removeAll(process.descriptors());
                assertThat(released).hasSizeGreaterThanOrEqualTo(STALLED_CLIENTS);
            });
        } finally {
            for (Socket client : clients) {
                client.close();
            }
        }
    }

    private Socket execAndNeverRead(String command) throws IOException {
        var socket = new Socket();
        socket.setReceiveBufferSize(4096);
        socket.connect(
                new InetSocketAddress(server.url().getHost(), server.url().getPort()));
        String request = String.join(
                "\r\n",
                "POST /api/v1" + victim.path("/exec") + " HTTP/1.1",
                "Host: localhost",
                "Authorization: Bearer " + server.key(),
                "Accept: application/x-ndjson",
                "Content-Type: application/json",
                "Content-Length: " + command.length(),
                "",
                command);
        socket.getOutputStream().write(request.getBytes(UTF_8));
        return socket;
    }

    private List<Long> outputs() {
        return api.items(victim.path("/processes")).stream()
                .map(each -> each.path("outputBytes").asLong())
                .toList();
    }

    @Test
    void aLockedCatalogRefusesWritesAndNothingElse() throws SQLException {
        String checkpoint = victim.checkpoint(Map.of());
        victim.upload("/dev/shm/note", new byte[] {42});
        JsonNode before = victim.get();
        try (var _ = lockCatalog()) {
            // Were each to wait its own few seconds in turn, the last would miss the client's deadline.
            List<CompletableFuture<Reply>> writers = IntStream.range(0, WAITING_WRITERS)
                    .mapToObj(n -> CompletableFuture.supplyAsync(
                            () -> n % 2 == 0 ? putSecret() : api.patch(victim.path(""), Map.of("ttlSeconds", 1)),
                            Thread::startVirtualThread))
                    .toList();
            bystander.assertAnswers();
            writers.forEach(writer -> writer.join().problem(503, "catalog_busy"));

            api.post("/sandboxes").problem(503, "catalog_busy");
            for (String verb : List.of("/pause", "/suspend", "/checkpoints", "/fork")) {
                api.post(victim.path(verb)).problem(503, "catalog_busy");
            }
            api.post(victim.path("/rollback"), Map.of("checkpoint", checkpoint, "save", false))
                    .problem(503, "catalog_busy");
            api.delete("/checkpoints/" + checkpoint).problem(503, "catalog_busy");
            api.delete(victim.path("")).problem(503, "catalog_busy");

            victim.exec(Map.of("argv", List.of("getent", "hosts", "refused.test")));
            assertThat(victim.egress()).isEmpty();
            assertThat(victim.get()).isEqualTo(before);
            assertThat(victim.download("/dev/shm/note")).containsExactly(42);
            assertThat(victim.checkpoints()).hasSize(1);
            assertThat(api.items("/sandboxes")).hasSize(2);
            api.get("/secrets/locked").problem(404, "secret_not_found");
            api.get("/audit").expect(200);
            resources.assertOnly(2, 1);
        }
        assertThat(victim.egress()).anyMatch(line -> line.path("host").asText().equals("refused.test"));
        api.delete("/checkpoints/" + checkpoint).expect(204);
    }

    @Test
    void aBriefLockIsWaitedOut() throws SQLException, InterruptedException {
        CompletableFuture<Reply> writer;
        try (var _ = lockCatalog()) {
            writer = CompletableFuture.supplyAsync(this::putSecret, Thread::startVirtualThread);
            Thread.sleep(500);
            assertThat(writer).isNotDone();
        }
        writer.join().expect(200);
        api.delete("/secrets/locked").expect(204);
    }

    private Reply putSecret() {
        return api.putJson("/secrets/locked", Map.of("value", "a long enough value", "hosts", List.of("example.test")));
    }

    private Connection lockCatalog() throws SQLException {
        Connection connection =
                DriverManager.getConnection("jdbc:sqlite:" + server.dataDir().resolve("catalog.db"));
        try (var lock = connection.createStatement()) {
            lock.execute("BEGIN EXCLUSIVE");
        }
        return connection;
    }

    private static String failureOf(LabSandbox sandbox) {
        eventually().until(() -> sandbox.state().equals("failed"));
        return sandbox.get().path("failure").asText();
    }
}
