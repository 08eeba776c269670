package dev.firepit.sandbox.lifecycle;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import dev.firepit.lab.StateRecorder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Sandboxes survive a restart of the server, a reboot of the host and an upgrade. */
@ExtendWith(Lab.class)
@Tag("heavy")
class RestartIT {
    /** The first half goes to a client, and the second is written while no server runs. */
    private static final String COUNT = "seq 1 10000; sleep 2; seq 10001 50000";

    private LabServer server;
    private LabClient api;

    @BeforeEach
    void useTheSpareServer(SpareServer spare) {
        server = spare.server();
        api = server.api();
    }

    @Test
    void theNextServerAdoptsSandboxesAsTheyWereAndReclaimsTheRest() throws InterruptedException {
        try (var survivor = api.create(Map.of("env", Map.of("A", "1")));
                var paused = api.create();
                var lost = api.create()) {
            var recorder = StateRecorder.start(paused);
            recorder.append("a");
            Proc survivorVmm = Proc.vmmOf(server, survivor);
            Proc pausedVmm = Proc.vmmOf(server, paused);
            Proc lostVmm = Proc.vmmOf(server, lost);
            paused.pause();
            eventually().until(() -> server.vmms().size() == 4);
            var before = Proc.vmmsOf(server);
            int pid;
            String seen;
            try (var stream = EventReader.exec(survivor, Map.of("argv", List.of("sh", "-c", COUNT)))) {
                pid = stream.until("start").path("pid").asInt();
                stream.until("stdout");
                seen = stream.text("stdout");
                server.kill();
            }
            lostVmm.kill();
            server.restart();

            assertThat(survivor.run("printenv", "A")).isEqualTo("1\n");
            try (var rest = EventReader.get(survivor, "/processes/" + pid + "/output?offset=" + seen.length())) {
                assertThat(rest.until("exit").path("exitCode").asInt(-1)).isZero();
                assertThat(seen + rest.text("stdout"))
                        .isEqualTo(IntStream.rangeClosed(1, 50_000)
                                .mapToObj(n -> n + "\n")
                                .collect(Collectors.joining()));
            }
            assertThat(List.of(paused.state(), lost.state())).containsExactly("paused", "stopped");
            assertThat(pausedVmm.isIdle()).isTrue();
            assertThat(Proc.vmmsOf(server).stream().filter(before::contains))
                    .containsExactlyInAnyOrder(survivorVmm, pausedVmm);

            server.restart();
            assertThat(survivor.run("printenv", "A")).isEqualTo("1\n");
            paused.resume();
            recorder.assertHolds("a").assertClockIsRight();
        }
    }

    @Test
    void afterAHostRebootTheSuspendedResumeAndTheRunningStartFromTheirDisk() {
        try (var suspended = api.create();
                var running = api.create()) {
            var recorder = StateRecorder.start(suspended);
            recorder.append("a");
            suspended.suspend();
            var runningRecorder = StateRecorder.start(running);
            runningRecorder.append("b");
            running.run("sync");

            server.kill();
            server.vmms().forEach(ProcessHandle::destroyForcibly);
            eventually().until(() -> server.vmms().isEmpty());
            String store = server.dataDir().resolve("store").toString();
            eventually()
                    .until(() -> CommandResult.of("mountpoint", "-q", store).exitCode() != 0
                            || CommandResult.of("umount", store).exitCode() == 0);
            server.restart();

            assertThat(List.of(suspended.state(), running.state())).containsExactly("suspended", "stopped");
            for (String verb : List.of("/pause", "/suspend", "/fork", "/checkpoints")) {
                assertThat(api.post(running.path(verb))
                                .problem(409, "wrong_state")
                                .path("detail")
                                .asText())
                        .contains("is stopped");
            }
            suspended.resume();
            recorder.assertHolds("a");
            assertThat(running.resume().path("notice").asText()).contains("from its disk");
            runningRecorder.assertOnlyTheDiskHolds("b");
        }
    }

    @Test
    void parkedSandboxesComeBackAsTheyWereAndOnlyOnce() throws IOException {
        try (var running = api.create(Map.of("ttlSeconds", 3600));
                var paused = api.create();
                var suspended = api.create()) {
            var recorder = StateRecorder.start(running);
            recorder.append("a");
            String expiry = running.get().path("expiresAt").asText();
            paused.pause();
            suspended.suspend();
            assertThat(server.cli("park").stderr()).contains("already running");
            server.stop();

            // Neither a broken settings file nor a missing master key may stand in its way.
            ProcessBuilder park = server.command("park");
            park.environment().put("FIREPIT_CONFIG", "/etc/passwd");
            Path key = server.dataDir().resolve("master-key");
            Path hidden = Files.move(key, key.resolveSibling("hidden"));
            CommandResult parked = CommandResult.of(park, new byte[0], Deadlines.BOOT);
            Files.move(hidden, key);

            assertThat(parked.succeeded().stderr()).contains("suspended 2 of 2");
            assertThat(server.vmms()).isEmpty();
            server.restart();

            assertThat(List.of(running.state(), paused.state(), suspended.state()))
                    .containsExactly("running", "paused", "suspended");
            recorder.assertHolds("a");
            assertThat(running.get().path("expiresAt").asText()).isEqualTo(expiry);
            running.suspend();
            server.restart();
            assertThat(running.state()).isEqualTo("suspended");
        }
    }

    @Test
    void aSnapshotOutlivesAnUpgradeAndItsFilesGoWithIt() throws IOException {
        List<Path> oldFiles;
        try (var old = api.create()) {
            var recorder = StateRecorder.start(old);
            recorder.append("a");
            oldFiles = bootFilesOf(server.snapshotMadeBy(old::suspend));

            server.set("FIREPIT_CACHE_DIR", upgradedCache().toString());
            server.restart();

            try (var fresh = api.create()) {
                assertThat(bootFilesOf(server.snapshotMadeBy(fresh::suspend))).doesNotContainAnyElementsOf(oldFiles);
            }
            try (var child = old.fork(Map.of()).getFirst()) {
                recorder.in(child).assertHolds("a");
            }
            old.resume();
            recorder.append("b");
            String checkpoint = old.checkpoint(Map.of());
            recorder.append("c");
            old.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            recorder.assertHolds("ab");
            assertThat(oldFiles).allMatch(Files::exists);
        }
        api.items("/checkpoints")
                .forEach(each ->
                        api.delete("/checkpoints/" + each.path("id").asText()).expect(204));
        server.restart();
        eventually().untilAsserted(() -> assertThat(oldFiles).noneMatch(Files::exists));
    }

    private List<Path> bootFilesOf(Path snapshot) throws IOException {
        JsonNode platform = LabClient.parse(Files.readString(snapshot.resolve("manifest.json")))
                .path("platform");
        return List.of("kernel", "initramfs", "tools").stream()
                .map(name -> server.dataDir()
                        .resolve("store/artifacts")
                        .resolve(platform.path(name).asText()))
                .toList();
    }

    /** Links to the cache's files, but for the kernel, initramfs and tools, which get zeros that nothing reads. */
    private Path upgradedCache() throws IOException {
        Path cache = Path.of(server.env().getOrDefault("FIREPIT_CACHE_DIR", "/var/cache/firepit"))
                .toRealPath();
        Path upgraded = server.dataDir().resolveSibling("upgraded-cache");
        Files.createDirectory(upgraded);
        try (var entries = Files.newDirectoryStream(cache, "{image,initramfs,firecracker}-*")) {
            for (Path entry : entries) {
                CommandResult.of("cp", "--recursive", "--symbolic-link", entry.toString(), upgraded.toString())
                        .succeeded();
            }
        }
        try (var files = Files.walk(upgraded, 2)) {
            for (Path file : files.toList()) {
                if (file.toString().matches(".*/(image|initramfs)-\\w+/(vmlinux|tools\\.ext4|initramfs\\.cpio)")) {
                    Path original = Files.readSymbolicLink(file);
                    Files.delete(file);
                    Files.write(Files.copy(original, file), new byte[4096], StandardOpenOption.APPEND);
                }
            }
        }
        return upgraded;
    }
}
