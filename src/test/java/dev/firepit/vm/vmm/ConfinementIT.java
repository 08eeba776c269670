package dev.firepit.vm.vmm;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.firepit.base.host.Cgroups;
import dev.firepit.lab.CommandResult;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Checks that a VMM and its guest are isolated from the host and from other sandboxes. */
@ExtendWith(Lab.class)
class ConfinementIT {
    private static final String DIAL = """
            import errno, socket, sys
            for target in sys.argv[1:]:
                host, port = target.split(':')
                print(errno.errorcode.get(socket.socket().connect_ex((host, int(port))), 'open'))
            """;

    @Test
    void eachVmmHasItsOwnUidAndNamespacesAndNoPrivileges(LabServer server, LabSandbox shared) throws IOException {
        try (var other = server.api().create()) {
            Proc first = Proc.vmmOf(server, shared);
            Proc second = Proc.vmmOf(server, other);
            assertThat(first.status("Uid")).matches("(19\\d{8}\\s*){4}").isNotEqualTo(second.status("Uid"));
            assertThat(first.status("Groups")).isEmpty();
            assertThat(first.status("CapEff")).matches("0+");
            assertThat(first.status("Seccomp")).isEqualTo("2");
            for (String kind : List.of("ns/net", "ns/pid")) {
                assertThat(Files.readSymbolicLink(first.path(kind)))
                        .isNotEqualTo(Files.readSymbolicLink(second.path(kind)))
                        .isNotEqualTo(Files.readSymbolicLink(new Proc(server.pid()).path(kind)));
            }
        }
    }

    @Test
    void theHostsOomKillerTakesAVmmBeforeTheServer(LabServer server, LabSandbox sandbox) {
        Proc vmm = Proc.vmmOf(server, sandbox);
        assertThat(vmm.read("oom_score_adj")).isEqualTo("1000\n");
        assertThat(Integer.parseInt(vmm.read("oom_score").strip()))
                .isGreaterThan(Integer.parseInt(
                        new Proc(server.pid()).read("oom_score").strip()));
    }

    @Test
    void firecrackerSeesOnlyItsJail(LabServer server, LabSandbox sandbox) {
        Proc vmm = Proc.vmmOf(server, sandbox);
        assumeTrue(vmm.status("Name").equals("firecracker"), "QEMU has no chroot");
        assertThat(vmm.path("root/root.img")).exists();
        assertThat(vmm.path("root/usr")).doesNotExist();
    }

    @Test
    void aVmmIsLimitedByItsCgroupOrTheServerSaysThatItIsNot(LabServer server, LabSandbox sandbox) {
        if (!Cgroups.areAvailable()) {
            assertThat(server.log()).contains("no CPU or memory limits");
            return;
        }
        String name = Proc.vmmOf(server, sandbox).read("cgroup").strip().replace("0::", "");
        assertThat(Path.of("/sys/fs/cgroup", name, "memory.max")).hasContent(String.valueOf(784 << 20));
        assertThat(Path.of("/sys/fs/cgroup", name, "cpu.max")).hasContent("200000 100000");
    }

    @Test
    void aGuestReachesNeitherTheHostNorAnotherSandbox(LabServer server, LabSandbox sandbox) throws IOException {
        try (var service = ServerSocketChannel.open().bind(new InetSocketAddress(0));
                var other = server.api().create()) {
            int port = service.socket().getLocalPort();
            other.api()
                    .post(other.path("/processes"), Map.of("argv", List.of("python3", "-m", "http.server", "8000")))
                    .expect(201);
            eventually()
                    .until(() ->
                            other.run("python3", "-c", DIAL, "198.18.0.2:8000").equals("open\n"));

            String results = sandbox.run(
                    "python3",
                    "-c",
                    DIAL,
                    "198.18.0.1:" + port,
                    "198.18.0.1:" + server.url().getPort(),
                    "198.18.0.6:7481",
                    "198.18.0.2:8000");
            // Every guest has the same address, so the last one dialled itself.
            assertThat(results.lines()).containsExactly("EHOSTUNREACH", "EHOSTUNREACH", "EHOSTUNREACH", "ECONNREFUSED");
            assertThat(service.configureBlocking(false).isBlocking()).isFalse();
            assertThat(service.accept()).isNull();
        }
        String namespace = "--net=" + Proc.vmmOf(server, sandbox).path("ns/net");
        assertThat(CommandResult.of("nsenter", namespace, "ip", "-brief", "link")
                        .stdout()
                        .lines())
                .map(line -> line.split(" ", -1)[0])
                .containsExactlyInAnyOrder("lo", "user0", "control0");
    }
}
