package dev.firepit.sandbox.lifecycle;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabTenant;
import dev.firepit.lab.Reply;
import dev.firepit.lab.SpareServer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** A sandbox outgrows its size, and gets a larger one. */
@ExtendWith(Lab.class)
class ResizeIT {
    private static final int DISK_MIB = 10_240;

    private static long diskMib(LabSandbox sandbox) {
        return Long.parseLong(
                sandbox.sh("stat -f -c '%b / 256' /  | xargs expr").strip());
    }

    private static long memoryMib(LabSandbox sandbox) {
        return Long.parseLong(sandbox.sh("awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo")
                .strip());
    }

    private static List<String> events(LabSandbox sandbox, String kind) {
        return sandbox.api().items("/events?limit=1000").stream()
                .filter(event -> event.path("sandbox").asText().equals(sandbox.id())
                        && event.path("kind").asText().equals(kind))
                .map(event -> event.path("detail").asText())
                .toList();
    }

    private static Reply resize(LabSandbox sandbox, Map<String, ?> request) {
        return sandbox.api().post(sandbox.path("/resize"), request);
    }

    @Test
    @Tag("heavy")
    void theDiskGrowsUnderRunningProcessesAndARollbackReturnsToTheOldSize(LabServer server) {
        try (var tenant = LabTenant.make(server.api())) {
            LabSandbox sandbox = tenant.api().create();
            int pid = sandbox.start("sleep", "4321");
            String small = sandbox.checkpoint(Map.of());
            resize(sandbox, Map.of("diskMib", 4096)).problem(400, "invalid_request");

            JsonNode grown =
                    resize(sandbox, Map.of("diskMib", 3 * DISK_MIB)).expect(200).json();
            assertThat(grown.path("diskMib").asInt()).isEqualTo(3 * DISK_MIB);
            assertThat(diskMib(sandbox)).isGreaterThan(29_000);
            sandbox.sh("fallocate -l 20G big && kill -0 " + pid);
            assertThat(events(sandbox, "resized")).containsExactly("1 vCPU, 512 MiB of memory, 30720 MiB of disk");

            JsonNode back = sandbox.rollBack(Map.of("checkpoint", small));
            assertThat(back.path("diskMib").asInt()).isEqualTo(DISK_MIB);
            assertThat(diskMib(sandbox)).isLessThan(DISK_MIB);
            JsonNode forward =
                    sandbox.rollBack(Map.of("checkpoint", back.path("saved").asText(), "save", false));
            assertThat(forward.path("diskMib").asInt()).isEqualTo(3 * DISK_MIB);
            sandbox.sh("test -s big && fallocate -l 5G more && sync && kill -0 " + pid);
        }
    }

    @Test
    @Tag("long")
    void aFullDiskGrowsAndIsStillTrimmedAdoptedComparedAndBooted(SpareServer spare) {
        LabServer server = spare.server();
        try (var tenant = LabTenant.make(server.api())) {
            LabSandbox sandbox = tenant.api().create();
            String small = sandbox.checkpoint(Map.of());
            sandbox.sh("fallocate -l 20G filler; sudo fallocate -l 1G rest; ! head -c 8M /dev/zero >none");
            int before = tenant.storedMib();

            resize(sandbox, Map.of("diskMib", 10 * DISK_MIB)).expect(200);
            sandbox.sh("head -c 96M /dev/urandom >new && echo kept >note && sync");
            Deadlines.eventually().until(() -> tenant.storedMib() > before + 90);
            sandbox.sh("rm new && sync");
            // The new inode tables would take 1.4 GiB if the guest had zeroed them.
            Deadlines.eventually().until(() -> tenant.storedMib() < before + 48);

            server.kill();
            server.restart();
            sandbox.suspend();
            sandbox.resume();
            assertThat(tenant.api()
                            .get(sandbox.path("/diff?path=/home&since=" + small))
                            .expect(200)
                            .text())
                    .contains("/home/user/note");
            sandbox.suspend();
            resize(sandbox, Map.of("diskMib", 11 * DISK_MIB)).problem(409, "wrong_state");
            resize(sandbox, Map.of("diskMib", 11 * DISK_MIB, "reboot", true)).expect(200);
            assertThat(sandbox.sh("cat note")).isEqualTo("kept\n");
            assertThat(diskMib(sandbox)).isGreaterThan(10 * DISK_MIB);
        }
    }

    @Test
    @Tag("long")
    void aGrownDiskComesBackFromABackup(SpareServer spare, @TempDir Path scratch) {
        String folder = scratch.resolve("backup").toString();
        String id;
        try (var sandbox = spare.server().api().create()) {
            id = sandbox.id();
            resize(sandbox, Map.of("diskMib", 2 * DISK_MIB)).expect(200);
            sandbox.sh("fallocate -l 15G big && echo kept >note && sync");
            spare.server().cli("backup", folder).succeeded();
        }
        try (var target = LabServer.unstarted(Map.of("FIREPIT_POOL_MAX", "0"))) {
            target.cli("restore", folder).succeeded();
            target.restart();
            try (var restored = target.api().sandbox(id)) {
                assertThat(restored.resume().path("diskMib").asInt()).isEqualTo(2 * DISK_MIB);
                assertThat(restored.sh("cat note; stat -c %s big")).isEqualTo("kept\n" + (15L << 30) + "\n");
            }
        }
    }

    @Test
    @Tag("long")
    void memoryNeedsARebootAndQuotaAndKeepsTheIdFilesAndPolicy(LabServer server) {
        try (var tenant = LabTenant.make(server.api(), Map.of("memoryMib", 1024))) {
            LabClient api = tenant.api();
            LabSandbox sandbox = api.create(Map.of("network", Map.of("allow", List.of("a.test"))));
            int pid = sandbox.start("sleep", "4321");
            String small = sandbox.checkpoint(Map.of());
            sandbox.sh("echo unsynced >note");

            assertThat(resize(sandbox, Map.of("memoryMib", 768))
                            .problem(400, "invalid_request")
                            .toString())
                    .contains("--reboot");
            resize(sandbox, Map.of("memoryMib", 1025, "reboot", true)).problem(429, "quota_exceeded");
            sandbox.sh("kill -0 " + pid);

            JsonNode grown = resize(sandbox, Map.of("memoryMib", 768, "reboot", true))
                    .expect(200)
                    .json();
            assertThat(grown.path("notice").asText()).contains("rebooted");
            assertThat(grown.at("/network/allow/0").asText()).isEqualTo("a.test");
            assertThat(memoryMib(sandbox)).isBetween(640L, 768L);
            assertThat(sandbox.sh("cat note; hostname")).isEqualTo("unsynced\n" + sandbox.id() + "\n");
            api.post("/sandboxes", Map.of()).problem(429, "quota_exceeded");

            String large =
                    sandbox.rollBack(Map.of("checkpoint", small)).path("saved").asText();
            api.create();
            api.post(sandbox.path("/rollback"), Map.of("checkpoint", large)).problem(429, "quota_exceeded");
        }
    }

    @Test
    @Tag("long")
    void aCreateFromACheckpointGrowsItsDiskLiveAndItsMemoryOnlyByABoot(LabServer server) {
        try (var tenant = LabTenant.make(server.api())) {
            LabClient api = tenant.api();
            LabSandbox source = api.create();
            int pid = source.start("sleep", "4321");
            source.sh("echo kept >note");
            String checkpoint = source.checkpoint(Map.of());

            LabSandbox roomy = api.create(Map.of("checkpoint", checkpoint, "diskMib", 2 * DISK_MIB));
            roomy.sh("kill -0 " + pid);
            assertThat(diskMib(roomy)).isGreaterThan(19_000);

            assertThat(api.post("/sandboxes", Map.of("checkpoint", checkpoint, "memoryMib", 768))
                            .problem(400, "invalid_request")
                            .toString())
                    .contains("fromDisk");
            LabSandbox large = api.create(Map.of("checkpoint", checkpoint, "memoryMib", 768, "fromDisk", true));
            assertThat(large.get().path("memoryMib").asInt()).isEqualTo(768);
            assertThat(memoryMib(large)).isGreaterThan(640);
            assertThat(large.sh("cat note")).isEqualTo("kept\n");
        }
    }

    @Test
    @Tag("heavy")
    void aCommandThatWasKilledForMemorySaysSoAndNoOtherDoes(LabClient operator) {
        try (var tenant = LabTenant.make(operator)) {
            LabSandbox sandbox = tenant.api().create();
            // A small limit makes the kill quick.
            sandbox.sh("echo 48M | sudo tee /sys/fs/cgroup/workload/memory.max");
            JsonNode direct = sandbox.exec(Map.of("argv", List.of("tail", "/dev/zero")));
            JsonNode child = sandbox.exec(Map.of("shell", "tail /dev/zero; exit $?"));
            JsonNode other = sandbox.exec(Map.of("shell", "sh -c 'kill -9 $$'; exit $?"));

            assertThat(List.of(direct, child, other))
                    .allMatch(result -> result.path("exitCode").asInt() == 137);
            assertThat(List.of(direct, child))
                    .allMatch(result -> result.path("oomKilled").asBoolean());
            assertThat(other.has("oomKilled")).isFalse();

            int pid = sandbox.start("tail", "/dev/zero");
            Deadlines.eventually()
                    .until(() -> events(sandbox, "out_of_memory")
                            .contains("the kernel killed tail, a process of command " + pid));
            String route = sandbox.path("/processes/" + pid);
            Deadlines.eventually()
                    .until(() ->
                            tenant.api().get(route).json().path("oomKilled").asBoolean());
        }
    }
}
