package dev.firepit.egress.gateway;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.BlockedReader;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/** A guest program that is blocked reading gets a reset when its connection no longer exists. */
@ExtendWith(Lab.class)
@Tag("heavy")
class DeadConnectionsIT {
    @Test
    void connectionsAreResetInAForkOnResumeAndOnRollback(Internet internet) {
        try (var sandbox = internet.create(BlockedReader.NETWORK)) {
            var reader = BlockedReader.start(sandbox);
            String checkpoint = sandbox.checkpoint(Map.of());
            try (LabSandbox child = sandbox.fork(Map.of()).getFirst()) {
                reader.in(child).awaitResets();
            }
            reader.assertWaiting();

            sandbox.suspend();
            sandbox.resume();
            reader.awaitResets();

            sandbox.rollBack(Map.of("checkpoint", checkpoint, "save", false));
            reader.awaitResets();
            sandbox.api().delete("/checkpoints/" + checkpoint).expect(204);
        }
    }

    @Test
    @Tag("heavy")
    void connectionsAreResetInEachSandboxOfATemplateThatHoldsMemory(Internet internet) {
        try (var source = internet.create(BlockedReader.NETWORK)) {
            var reader = BlockedReader.start(source);
            var api = source.api();
            String checkpoint = source.checkpoint(Map.of());
            LabBuild.start(api, Map.of("template", "waiting", "checkpoint", checkpoint))
                    .awaitReady();
            try (var cold = api.create(Map.of("template", "waiting"))) {
                reader.in(cold).awaitResets();
            }

            internet.server().cli("template", "pool", "waiting", "--min", "1").succeeded();
            eventually().until(() -> warmVms(api) > 0);
            try (var warm = api.create(Map.of("template", "waiting"))) {
                reader.in(warm).awaitResets();
            }
            api.delete("/templates/waiting").expect(204);
            api.delete("/checkpoints/" + checkpoint).expect(204);
        }
    }

    private static int warmVms(LabClient api) {
        return api.get("/templates/waiting").json().at("/tags/0/pool/warm").asInt();
    }

    @Test
    @Tag("heavy")
    void connectionsAreResetOnBothSidesWhenTheServerIsKilled(Internet internet) {
        try (var running = internet.create(BlockedReader.NETWORK);
                var paused = internet.create(BlockedReader.NETWORK)) {
            List<BlockedReader> readers = List.of(BlockedReader.start(running), BlockedReader.start(paused));
            paused.pause();
            internet.takeEvents();

            internet.server().kill();
            internet.server().restart();
            paused.resume();
            readers.forEach(BlockedReader::awaitResets);
            assertThat(internet.takeEvents("end"))
                    .extracting(end -> end.path("how").asText())
                    .containsExactly("reset", "reset", "reset", "reset");
        }
    }

    @Test
    @Tag("heavy")
    void connectionsOfAContainerBehindNatAreResetToo(Internet internet, @TempDir Path scratch) throws IOException {
        Path tar = scratch.resolve("nft.tar");
        CommandResult.of(
                        "sh",
                        "-c",
                        "tar -chf \"$0\" /usr/sbin/nft $(ldd /usr/sbin/nft | grep -o '/[^ ]*')",
                        tar.toString())
                .succeeded();
        try (var sandbox = internet.create(BlockedReader.NETWORK)) {
            sandbox.upload("nft.tar", Files.readAllBytes(tar));
            sandbox.run("sudo", "sh", "-ec", """
                    mkdir nft; tar -xf nft.tar -C nft
                    ip netns add box; ip link add out type veth peer name in netns box
                    ip address add 172.17.0.1/24 dev out; ip link set out up; sysctl -qw net.ipv4.ip_forward=1
                    ip -n box address add 172.17.0.2/24 dev in; ip -n box link set in up; ip -n box link set lo up
                    ip -n box route add default via 172.17.0.1
                    chroot nft /usr/sbin/nft 'table ip nat { chain out { type nat hook postrouting priority 100; masquerade random; }; }'""");
            var reader = BlockedReader.start(sandbox, "sudo", "ip", "netns", "exec", "box");
            sandbox.suspend();
            sandbox.resume();
            reader.awaitResets();
        }
    }
}
