package dev.firepit.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.firepit.lab.Flood;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.ProcessRpc;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What {@code Connect} gives a client that was away. */
@ExtendWith(Lab.class)
class E2bReconnectIT {
    private static final Map<String, Object> START =
            Map.of("process", Map.of("cmd", "sh", "args", Flood.ARGV.subList(1, 3)));

    @Test
    void itGoesOnWhereAPauseCutTheStream(LabServer server) {
        try (var sandbox = server.api().create();
                var started = new ProcessRpc(server, sandbox, "Start", START)) {
            var flood = new Flood(sandbox, started.next().at("/event/start/pid").asInt());
            started.next();
            assertThat(new String(started.stdout(), UTF_8)).isEqualTo(Flood.READY);
            sandbox.suspend();
            sandbox.resume();
            flood.release();

            try (var again = ProcessRpc.connect(server, sandbox, flood.pid())) {
                assertThat(again.finish().has("error")).isFalse();
                Flood.assertPrinted(again.stdout(), Flood.BYTES);
            }
        }
    }

    @Test
    void itGivesTheResultOfACommandThatHasEnded(LabServer server, LabSandbox sandbox) {
        var done = new Flood(sandbox, sandbox.start("echo", "done"));
        done.awaitExit();

        try (var again = ProcessRpc.connect(server, sandbox, done.pid())) {
            assertThat(again.finish().has("error")).isFalse();
            assertThat(new String(again.stdout(), UTF_8)).isEqualTo("done\n");
        }
    }

    @Test
    void aResultWithOutputMissingEndsInAnError(LabServer server, LabSandbox sandbox) {
        Flood flood;
        try (var started = new ProcessRpc(server, sandbox, "Start", START)) {
            flood = new Flood(sandbox, started.next().at("/event/start/pid").asInt());
        }
        flood.release().awaitExit();

        try (var again = ProcessRpc.connect(server, sandbox, flood.pid())) {
            JsonNode error = again.finish().path("error");
            assertThat(error.path("code").asText()).isEqualTo("data_loss");
            assertThat(error.path("message").asText()).contains("status 0");
        }
    }
}
