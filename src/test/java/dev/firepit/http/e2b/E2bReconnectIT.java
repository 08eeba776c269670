package dev.firepit.http.e2b;

import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.EventReader;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.OutputFlood;
import dev.firepit.lab.ProcessRpc;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What {@code Connect} gives a client that was away. */
@ExtendWith(Lab.class)
@Tag("heavy")
class E2bReconnectIT {
    private static final Map<String, Object> START =
            Map.of("process", Map.of("cmd", "sh", "args", OutputFlood.ARGV.subList(1, 3)));

    @Test
    void itGoesOnWhereAPauseCutTheStream(LabServer server) {
        try (var sandbox = server.api().create();
                var started = new ProcessRpc(server, sandbox, "Start", START)) {
            var flood = new OutputFlood(
                    sandbox, started.next().at("/event/start/pid").asInt());
            started.next();
            assertThat(new String(started.stdout(), UTF_8)).isEqualTo(OutputFlood.READY);
            sandbox.suspend();
            sandbox.resume();
            flood.release();

            try (var again = ProcessRpc.connect(server, sandbox, flood.pid())) {
                assertThat(again.finish().has("error")).isFalse();
                OutputFlood.assertPrinted(again.stdout(), OutputFlood.BYTES);
            }
        }
    }

    @Test
    void eachOfTwoClientsGoesOnFromTheCutWhateverANativeClientReads(LabServer server) {
        var start = Map.of("process", Map.of("cmd", "sh", "args", List.of("-c", "read go; echo missed; read end")));
        try (var sandbox = server.api().create();
                var started = new ProcessRpc(server, sandbox, "Start", start)) {
            int pid = started.next().at("/event/start/pid").asInt();
            String path = "/processes/" + pid;
            try (var second = ProcessRpc.connect(server, sandbox, pid)) {
                second.next();
                sandbox.suspend();
            }
            sandbox.resume();
            server.api().post(sandbox.path(path + "/stdin"), "\n").expect(204);
            try (var events = EventReader.get(sandbox, path + "/output")) {
                events.untilPrinted("stdout", "missed\n");
            }

            try (var one = ProcessRpc.connect(server, sandbox, pid);
                    var other = ProcessRpc.connect(server, sandbox, pid)) {
                server.api().post(sandbox.path(path + "/stdin"), "\n").expect(204);
                for (ProcessRpc again : List.of(one, other)) {
                    assertThat(again.finish().has("error")).isFalse();
                    assertThat(new String(again.stdout(), UTF_8)).isEqualTo("missed\n");
                }
            }
        }
    }

    @Test
    void itGivesTheResultOfACommandThatHasEnded(LabServer server, LabSandbox sandbox) {
        var done = new OutputFlood(sandbox, sandbox.start("echo", "done"));
        done.awaitExit();

        try (var again = ProcessRpc.connect(server, sandbox, done.pid())) {
            assertThat(again.finish().has("error")).isFalse();
            assertThat(new String(again.stdout(), UTF_8)).isEqualTo("done\n");
        }
    }

    /** The SDKs start a background command as they do a waited one, and a quick one ends before they disconnect. */
    @Test
    void itGivesTheResultsOfManyCommandsThatEndedBeforeTheirClientsLeft(LabServer server) {
        try (var sandbox = server.api().create()) {
            List<Integer> pids = IntStream.range(0, 200)
                    .mapToObj(n -> streamedToItsEnd(server, sandbox, "echo " + n))
                    .toList();

            for (int n : List.of(0, 1, 70, 199)) {
                try (var again = ProcessRpc.connect(server, sandbox, pids.get(n))) {
                    assertThat(again.finish().has("error")).isFalse();
                    assertThat(new String(again.stdout(), UTF_8)).isEqualTo(n + "\n");
                }
            }
        }
    }

    @Test
    void waitedCommandsTakeLittleDiskAndPushOutNoBackgroundOutput(LabServer server) {
        int bytes = 2_000_000;
        String script = OutputFlood.printing(bytes);
        try (var sandbox = server.api().create()) {
            var background = new OutputFlood(sandbox, sandbox.start("sh", "-c", script));
            background.awaitExit();
            int first = streamedToItsEnd(server, sandbox, script);
            IntStream.range(0, 35).forEach(_ -> streamedToItsEnd(server, sandbox, script));

            eventually().untilAsserted(() -> {
                try (var again = ProcessRpc.connect(server, sandbox, first)) {
                    assertThat(again.finish().at("/error/code").asText()).isEqualTo("data_loss");
                }
            });
            try (var again = ProcessRpc.connect(server, sandbox, background.pid())) {
                assertThat(again.finish().has("error")).isFalse();
                OutputFlood.assertPrinted(again.stdout(), bytes);
            }
        }
    }

    @Test
    void aResultWithOutputMissingEndsInAnError(LabServer server, LabSandbox sandbox) {
        OutputFlood flood;
        try (var started = new ProcessRpc(server, sandbox, "Start", START)) {
            flood = new OutputFlood(
                    sandbox, started.next().at("/event/start/pid").asInt());
        }
        flood.release().awaitExit();

        try (var again = ProcessRpc.connect(server, sandbox, flood.pid())) {
            JsonNode error = again.finish().path("error");
            assertThat(error.path("code").asText()).isEqualTo("data_loss");
            assertThat(error.path("message").asText()).contains("status 0");
        }
    }

    private static int streamedToItsEnd(LabServer server, LabSandbox sandbox, String script) {
        var start = Map.of("process", Map.of("cmd", "sh", "args", List.of("-c", script)));
        try (var started = new ProcessRpc(server, sandbox, "Start", start)) {
            int pid = started.next().at("/event/start/pid").asInt();
            assertThat(started.finish().has("error")).isFalse();
            return pid;
        }
    }
}
