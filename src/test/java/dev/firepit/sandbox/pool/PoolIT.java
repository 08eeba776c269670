package dev.firepit.sandbox.pool;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.host.HostInfo;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** On a server with room for three default guests, whose pool holds one or two. */
@Tag("heavy")
class PoolIT {
    private static LabServer server;

    @BeforeAll
    static void start() {
        String overcommit = String.format(Locale.ROOT, "%.6f", 1600.0 / (HostInfo.totalMemoryMib() - 512));
        server = LabServer.start(Map.of("FIREPIT_POOL_MAX", "2", "FIREPIT_MEMORY_OVERCOMMIT", overcommit));
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    /** Waits for warm VMs, which are known by using no CPU at all. */
    private static Set<Proc> warm() {
        return eventually().ignoreExceptions().until(() -> Proc.vmmsOf(server), PoolIT::areSettled);
    }

    private static boolean areSettled(Set<Proc> vmms) {
        try {
            for (Proc vmm : vmms) {
                if (!vmm.isIdle()) {
                    return false;
                }
            }
            return !vmms.isEmpty() && vmms.equals(Proc.vmmsOf(server));
        } catch (InterruptedException e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void aCreateGetsAWarmVmThatIsNeverUsedAgain() {
        Set<Proc> before = warm();
        Proc used;
        try (var sandbox = server.api().create()) {
            used = Proc.vmmOf(server, sandbox);
        }
        assertThat(before).contains(used);
        assertThat(warm()).doesNotContain(used);
        assertThat(server.log().split("booting the template", -1)).hasSize(2);
    }

    @Test
    void warmVmsThatDieAreReplacedWithoutACreate() {
        Set<Proc> dead = warm();
        dead.forEach(Proc::kill);
        eventually().untilAsserted(() -> {
            Set<Proc> now = warm();
            assertThat(now).hasSizeGreaterThanOrEqualTo(dead.size()).doesNotContainAnyElementsOf(dead);
            assertThat(server.vmFolders()).hasSameSizeAs(now);
        });
    }

    @Test
    void warmVmsAreEvictedForSandboxesAndNoneIsHandedOutTwice() {
        warm();
        List<CompletableFuture<LabSandbox>> creates = Stream.generate(
                        () -> CompletableFuture.supplyAsync(() -> server.api().create(), Thread::startVirtualThread))
                .limit(3)
                .toList();
        List<LabSandbox> sandboxes =
                creates.stream().map(CompletableFuture::join).toList();
        try {
            assertThat(sandboxes)
                    .allSatisfy(s -> assertThat(s.run("uname", "-n")).isEqualTo(s.id() + "\n"));
            var refusal = server.api().post("/sandboxes", Map.of()).problem(429, "no_capacity");
            assertThat(refusal.path("detail").asText()).contains("needs 512 MiB");
            assertThat(server.vmFolders()).hasSize(3);
        } finally {
            sandboxes.forEach(LabSandbox::delete);
        }
        eventually().until(() -> warm().size() == 2);
    }

    @Test
    void aCreateThatFailsLeavesNothingAndAnEmptyPoolFallsThroughToARestore() throws IOException {
        Set<Proc> before = warm();
        Path snapshots = server.dataDir().resolve("store/snapshots");
        Path state = server.stored("snapshots").getFirst().resolve("state.bin");
        Files.write(state, new byte[(int) Files.size(state)]);
        // A create boots a damaged template again, so it fails only while no new snapshot can be stored.
        CommandResult.of("chattr", "+i", snapshots.toString()).succeeded();
        try {
            before.forEach(Proc::kill);
            server.api().post("/sandboxes", Map.of()).problem(500, "vmm_fault");
            eventually()
                    .until(() -> server.vmFolders().isEmpty() && server.vmms().isEmpty());
            assertThat(server.api().get("/sandboxes").json().path("items")).isEmpty();
        } finally {
            CommandResult.of("chattr", "-i", snapshots.toString()).succeeded();
        }
        try (var sandbox = server.api().create()) {
            assertThat(sandbox.run("echo", "restored")).isEqualTo("restored\n");
        }
    }
}
