package dev.firepit.reliability;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** A guest that exhausts its resources or crashes its kernel harms no other sandbox. */
@ExtendWith(Lab.class)
@Tag("heavy")
class HostileGuestIT {
    private static final String WORKLOAD = "/sys/fs/cgroup/workload";
    private static final String REBOOT_CALL = "perl -e 'syscall 169, 0xfee1dead, 0x28121969, %s'";
    private static final String PANIC = "echo c >/proc/sysrq-trigger";

    private LabServer server;
    private LabClient api;
    private Bystander bystander;
    private LabSandbox hostile;

    @BeforeEach
    void createBoth(SpareServer spare) {
        server = spare.server();
        api = server.api();
        bystander = new Bystander(api);
        hostile = api.create();
    }

    @AfterEach
    void deleteBoth() {
        try (var _ = bystander) {
            hostile.checkpoints()
                    .forEach(
                            each -> api.delete("/checkpoints/" + each.path("id").asText()));
            hostile.delete();
        }
    }

    @Test
    void aForkBombMeetsALimitAndCanBeKilled() {
        int bomb = hostile.start("perl", "-e", "fork // sleep 1 while 1");
        eventually()
                .pollInterval(Duration.ofSeconds(1))
                .atMost(Deadlines.BOOT)
                .until(() -> read("pids.current").equals(read("pids.max")));
        bystander.assertAnswers();

        api.delete(hostile.path("/processes/" + bomb)).expect(204);
        eventually().until(() -> read("pids.current").equals("0\n"));
        assertThat(hostile.run("echo", "again")).isEqualTo("again\n");
    }

    /** Files in memory are the hard case: killing their writer frees nothing. */
    @Test
    void filledMemoryCostsTheHostNoMoreThanTheGuestsSize() {
        Proc vmm = Proc.vmmOf(server, hostile);
        startAsRoot("mount -t tmpfs -o size=4G none /mnt && exec dd if=/dev/zero of=/mnt/all bs=1M");
        eventually()
                .pollInterval(Duration.ofSeconds(1))
                .until(() -> !read("memory.events").contains("oom_kill 0\n"));

        assertThat(vmm.mib("RssAnon")).isBetween(256L, 512L + 256);
        bystander.assertAnswers();
        api.delete(hostile.path("/files?user=root&path=/mnt/all")).expect(204);
        assertThat(hostile.run("echo", "again")).isEqualTo("again\n");
    }

    @Test
    void aFilledDiskRefusesOnlyItsOwnWrites() {
        // Reserving all but the last blocks fills the guest's filesystem without gigabytes of emulated writes.
        JsonNode filled = hostile.exec(Map.of(
                "argv",
                List.of(
                        "sh",
                        "-c",
                        "fallocate -l $(($(df -B1 --output=avail . | tail -1) - 8000000)) most; cat /dev/zero >rest")));
        assertThat(filled.path("stderr").asText()).contains("No space left on device");
        var content = new byte[1 << 20];
        api.put(hostile.path("/files?path=more"), content).problem(507, "guest_disk_full");

        try (var other = api.create()) {
            other.upload("more", content);
        }
        hostile.run("rm", "most");
        hostile.upload("more", content);
    }

    @Test
    void floodsOfConsoleAndOutputAreKeptToTheirEnds() throws IOException {
        Path console = Proc.folderOf(server, hostile).resolve("console.log");
        int output = hostile.start("yes");
        startAsRoot("seq -f %0500.0f 1 1000000 >/dev/console");
        // Line 600 comes after 300 KB.
        eventually()
                .until(() -> Files.readAllLines(console).stream()
                        .anyMatch(line -> line.matches("\\d{500}") && new BigInteger(line).intValue() > 600));
        eventually().until(() -> outputBytes(output) > 8 << 20);

        // A drain adds up to a pipe's 64 KiB before it trims.
        assertThat(Files.size(console)).isLessThanOrEqualTo((128 + 65) * 1024);
        try (var events = EventReader.get(hostile, "/processes/" + output + "/output?offset=0")) {
            assertThat(events.until("gap").path("to").asLong()).isPositive();
        }
        bystander.assertAnswers();
        assertThat(hostile.run("echo", "again")).isEqualTo("again\n");
    }

    @Test
    void aPanicIsShownWithItsConsoleAndTheSandboxStartsAgainFromItsDisk() {
        hostile.run("sh", "-c", "echo kept >note; sync");
        assertThat(crashWith(PANIC))
                .startsWith("its kernel panicked (sysrq triggered crash); its console ends: ")
                .contains("Kernel Offset");
        JsonNode refusal =
                api.post(hostile.path("/exec"), Map.of("shell", "true")).problem(409, "wrong_state");
        assertThat(refusal.path("detail").asText()).contains("is failed", "panicked", "resume");
        bystander.assertAnswers();

        assertThat(hostile.resume().has("failure")).isFalse();
        assertThat(hostile.run("cat", "note")).isEqualTo("kept\n");
    }

    @Test
    void eachWayToDieIsNamedAndTheLastCheckpointBringsItBack() {
        hostile.upload("/dev/shm/note", new byte[] {42});
        String checkpoint = hostile.checkpoint(Map.of());
        // The last two leave the VMM running, as a power-off does under Firecracker.
        for (var death : List.of(
                Map.entry(REBOOT_CALL.formatted("0x01234567"), "its guest rebooted"),
                Map.entry(REBOOT_CALL.formatted("0x4321fedc"), "its guest shut down"),
                Map.entry(REBOOT_CALL.formatted("0xcdef0123"), "its guest shut down"),
                Map.entry("echo 0 >/proc/sys/kernel/panic; " + PANIC, "its kernel panicked (sysrq triggered crash)"))) {
            assertThat(crashWith(death.getKey()))
                    .as(death.getKey())
                    .startsWith(death.getValue() + "; its console ends: ");
            hostile.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            assertThat(hostile.download("/dev/shm/note")).containsExactly(42);
        }
    }

    @Test
    void aGuestThatOnlySaysItHasHaltedLivesOn() {
        hostile.exec(asRoot("echo 'reboot: System halted' >/dev/console"));
        eventually()
                .during(SpareServer.STALL_TIMEOUT.plusSeconds(2))
                .until(() -> hostile.state().equals("running"));
    }

    /** The script waits for its input to end, so that the VM outlives the calls that start it. */
    private String crashWith(String script) {
        var command = new HashMap<>(asRoot("read -r _; sleep 0.2; " + script));
        command.put("openStdin", true);
        JsonNode process =
                api.post(hostile.path("/processes"), command).expect(201).json();
        api.post(hostile.path("/processes/" + process.path("pid") + "/stdin?close=true"));
        eventually().until(() -> hostile.state().equals("failed"));
        return hostile.get().path("failure").asText();
    }

    private void startAsRoot(String script) {
        api.post(hostile.path("/processes"), asRoot(script)).expect(201);
    }

    private static Map<String, Object> asRoot(String script) {
        return Map.of("argv", List.of("sh", "-c", script), "user", "root");
    }

    private long outputBytes(int pid) {
        return api.get(hostile.path("/processes/" + pid))
                .expect(200)
                .json()
                .path("outputBytes")
                .asLong();
    }

    /** Through the agent, which needs no new process for it. */
    private String read(String cgroupFile) {
        return new String(hostile.download(WORKLOAD + "/" + cgroupFile), UTF_8);
    }
}
