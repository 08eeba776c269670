package dev.firepit.sandbox.upkeep;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Proc;
import dev.firepit.lab.SpareServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The server stops polling a sandbox that has been quiet for 40 seconds, and must still notice what happens to it. */
@ExtendWith(Lab.class)
@Tag("long")
class QuietSandboxIT {
    private static final Duration QUIET = Duration.ofSeconds(100);

    @Test
    void itsExitStallOutputWorkAndExpiryAreNoticedWithoutACall(SpareServer spare) throws InterruptedException {
        LabServer server = spare.server();
        LabClient api = server.api();
        try (var killed = api.create();
                var stopped = api.create();
                var printing = api.create();
                var working = api.create()) {
            Proc killedVmm = Proc.vmmOf(server, killed);
            Proc stoppedVmm = Proc.vmmOf(server, stopped);
            Path console = Proc.folderOf(server, printing).resolve("console.log");
            LabSandbox expiring = api.create(Map.of("ttlSeconds", QUIET.toSeconds()));
            Instant quietUntil = Instant.now().plus(QUIET);
            runLater(printing, "echo spontaneous >/dev/console");
            runLater(working, "timeout 15 sh -c 'while :; do :; done'");
            Thread.sleep(QUIET);

            killedVmm.kill();
            stoppedVmm.signal("STOP");

            assertThat(failureOf(killed)).startsWith("its VMM was killed");
            eventually().until(() -> Files.readString(console).contains("spontaneous"));
            eventually().until(() -> api.get(expiring.path("")).status() == 404);
            assertThat(failureOf(stopped)).startsWith("its VMM stopped answering");
            Thread.sleep(Duration.between(Instant.now(), quietUntil.plusSeconds(25)));
            assertThat(api.items(working.path("/metrics")))
                    .filteredOn(reading ->
                            Instant.parse(reading.path("time").asText()).isAfter(quietUntil))
                    .hasSizeGreaterThan(1);
        }
    }

    private static void runLater(LabSandbox sandbox, String command) {
        String script = "(sleep %d; %s) >/dev/null 2>&1 &".formatted(QUIET.toSeconds(), command);
        sandbox.exec(Map.of("argv", new String[] {"sh", "-c", script}, "user", "root"));
    }

    /** Reading a sandbox reads only its row. */
    private static String failureOf(LabSandbox sandbox) {
        eventually().until(() -> sandbox.state().equals("failed"));
        return sandbox.get().path("failure").asText();
    }
}
