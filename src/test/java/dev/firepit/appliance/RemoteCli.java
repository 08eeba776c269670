package dev.firepit.appliance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.LabServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/** The command line on another machine, which reaches the server over TLS. */
record RemoteCli(EmulatedHost machine, String apiKey, Path authority) {
    /** Fetches the key and the CA by SSH, as an operator would. */
    static RemoteCli of(EmulatedHost machine) throws IOException {
        Path authority = Files.writeString(Path.of(machine.file("ca.pem")), machine.sh("firepit ca"));
        return new RemoteCli(machine, machine.sh("cat /var/lib/firepit/api-key"), authority);
    }

    /** Runs a command that must succeed, and returns its stripped output. */
    String firepit(String... arguments) {
        var builder = new ProcessBuilder(Stream.concat(Stream.of(LabServer.binary()), Stream.of(arguments))
                .toList());
        builder.environment()
                .putAll(Map.of(
                        "FIREPIT_CONFIG",
                        "/dev/null",
                        "FIREPIT_URL",
                        "https://localhost:" + machine.apiPort(),
                        "FIREPIT_API_KEY",
                        apiKey,
                        "FIREPIT_CA_FILE",
                        authority.toString()));
        return CommandResult.of(builder, new byte[0], EmulatedHost.TIMEOUT)
                .succeeded()
                .stdout()
                .strip();
    }

    /** Creates a sandbox with a process that holds a random word only in its memory. */
    MarkerProcess startMarkerProcess() {
        String id = firepit("create");
        String word = UUID.randomUUID().toString();
        // A process has no environment to show while it changes its program, which takes seconds in here.
        String script = "WORD=$0 setsid sleep infinity >/dev/null 2>&1 &"
                + " until grep -qx sleep /proc/$!/comm && grep -q WORD= /proc/$!/environ; do sleep 1; done; echo $!";
        return new MarkerProcess(this, id, firepit("exec", id, "sh", "-c", script, word), word);
    }

    /** A guest process whose survival shows that its sandbox's memory was kept. */
    record MarkerProcess(RemoteCli cli, String sandbox, String pid, String word) {
        void assertAlive() {
            assertThat(cli.firepit("exec", sandbox, "cat", "/proc/" + pid + "/environ"))
                    .contains("WORD=" + word);
        }
    }
}
