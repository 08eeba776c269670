package dev.firepit.app.cli;

import dev.firepit.lab.HeldExec;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SpareServer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Checks that {@code exec} loses no output when the server restarts. */
@Tag("heavy")
@ExtendWith(Lab.class)
class ExecRestartIT {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void execGetsAllOfItsOutputOverARestart(boolean killed, SpareServer spare) throws Exception {
        LabServer server = spare.server();
        String id = server.api().create().id();
        try (var exec = new HeldExec(server, server.api().sandbox(id))) {
            exec.awaitStall(server.api().sandbox(id));
            if (killed) {
                server.kill();
            }
            server.restart();

            exec.assertGetsEveryByte();
        } finally {
            server.api().sandbox(id).close();
        }
    }
}
