package dev.firepit.vm.vmm;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Checks the behaviour that only Firecracker has. These tests are skipped under QEMU. */
class FirecrackerIT {
    private static LabServer server;

    @BeforeAll
    static void start() {
        assumeTrue("firecracker".equals(System.getenv("FIREPIT_VMM")), "needs Firecracker");
        server = LabServer.start(
                Map.of("FIREPIT_POOL_MIN", "0", "FIREPIT_POOL_MAX", "1", "FIREPIT_FIRECRACKER_SPARES", "2"));
    }

    @AfterAll
    static void stop() {
        if (server != null) {
            server.close();
        }
    }

    private static Set<Proc> waiting() {
        return Proc.vmmsOf(server).stream()
                .filter(vmm -> Files.exists(vmm.path("root/" + JailFile.SOCKET.fileName()))
                        && !Files.exists(vmm.path("root/root.img")))
                .collect(Collectors.toSet());
    }

    private static Set<Proc> awaitSpares() {
        return eventually().until(FirecrackerIT::waiting, spares -> spares.size() == 2);
    }

    @Test
    void aStartTakesAProcessThatWasWaitingAndGivesItItsLimits() {
        try (var sandbox = server.api().create(Map.of("memoryMib", 256))) {
            sandbox.suspend();
            Set<Proc> spares = awaitSpares();
            sandbox.resume();
            Proc vmm = Proc.vmmOf(server, sandbox);
            assertThat(spares).contains(vmm);
            String group = vmm.read("cgroup").strip().replace("0::", "");
            assertThat(Path.of("/sys/fs/cgroup", group, "memory.max")).hasContent(String.valueOf(520 << 20));
        }
    }

    @Test
    void sparesThatDiedOrLostTheirServerAreReplaced() {
        Set<Proc> orphans = awaitSpares();
        server.kill();
        server.restart();
        Set<Proc> spares = awaitSpares();
        assertThat(spares).doesNotContainAnyElementsOf(orphans);

        spares.forEach(spare -> ProcessHandle.of(spare.pid()).orElseThrow().destroyForcibly());
        eventually().until(() -> waiting().isEmpty());
        try (var sandbox = server.api().create()) {
            assertThat(sandbox.run("echo", "up")).isEqualTo("up\n");
        }
        awaitSpares();
    }

    @Test
    void memoryThatAGuestFreesReturnsToTheHostAndACaptureStaysWhole() {
        try (var sandbox = server.api().create()) {
            Proc vmm = Proc.vmmOf(server, sandbox);
            sandbox.sh("head -c 1M /dev/urandom >/dev/shm/kept; head -c 96M /dev/zero >/dev/shm/freed");
            String kept = sandbox.sh("sha256sum /dev/shm/kept");
            long full = ownKib(vmm);
            sandbox.sh("rm /dev/shm/freed");
            eventually().untilAsserted(() -> assertThat(ownKib(vmm)).isLessThan(full - (48 << 10)));

            sandbox.suspend();
            sandbox.resume();
            assertThat(sandbox.sh("head -c 32M /dev/zero >/dev/shm/again; sha256sum /dev/shm/kept"))
                    .isEqualTo(kept);
        }
    }

    @Test
    void aGuestCanDiscardIfItsFirecrackerHasThatAndStillAfterAResume() {
        try (var sandbox = server.api().create()) {
            Path program = Proc.folderOf(server, sandbox).resolve("firecracker");
            String version = CommandResult.of(program.toString(), "--version").stdout();
            boolean expected = !version.matches("(?s)Firecracker v1\\.(16\\.|17\\.0-).*");
            sandbox.suspend();
            sandbox.resume();

            String outcome = sandbox.sh("sudo fstrim / >/dev/null 2>&1 && echo trimmed || echo refused");

            assertThat(outcome).as(version).isEqualTo(expected ? "trimmed\n" : "refused\n");
            assertThat(sandbox.run("cat", "/proc/cmdline")).contains("no-kvmapf", "swiotlb=noforce");
        }
    }

    private static long ownKib(Proc vmm) {
        return Long.parseLong(vmm.status("RssAnon").replaceAll("\\D", ""));
    }
}
