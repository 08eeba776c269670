package dev.firepit.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.EventReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.OutputFlood;
import dev.firepit.lab.ProcessRpc;
import java.util.Map;

/**
 * The release's agent applies no back-pressure and keeps few results. Commands still work with it, and report any lost
 * output.
 */
final class OlderAgentCommandsCase implements UpgradeCase {
    private String id;
    private int flooding;
    private int quiet;

    @Override
    public void store(LabServer released) {
        LabSandbox sandbox = released.api().create();
        id = sandbox.id();
        flooding = sandbox.start("sh", "-c", OutputFlood.ARGV.getLast() + "; read end");
        quiet = sandbox.start("sh", "-c", "echo missed; read end");
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        try (LabSandbox sandbox = upgraded.api().sandbox(id)) {
            assertThat(upgraded.cli("exec", "-n", id, "echo", "works")
                            .succeeded()
                            .stdout())
                    .isEqualTo("works\n");
            assertThat(upgraded.api()
                            .get(sandbox.path("/processes/99999"))
                            .problem(404, "process_not_found")
                            .path("detail")
                            .asText())
                    .contains("older release");
            assertThat(upgraded.api()
                            .post(sandbox.path("/resize"), Map.of("diskMib", 20_480))
                            .problem(400, "invalid_request")
                            .toString())
                    .contains("too old", "--reboot");

            try (var volume = LabVolume.create(upgraded.api(), "too-new")) {
                assertThat(upgraded.api()
                                .post(sandbox.path("/volumes"), Map.of("name", volume.name(), "path", "/data"))
                                .problem(409, "wrong_state")
                                .toString())
                        .contains("a release without volumes", "--from-disk");
            }
            try (var again = ProcessRpc.connect(upgraded, sandbox, quiet)) {
                upgraded.api().post(sandbox.path("/processes/" + quiet + "/stdin"), "\n");
                assertThat(again.finish().has("error")).isFalse();
                assertThat(new String(again.stdout(), UTF_8)).isEqualTo("missed\n");
            }

            var flood = new OutputFlood(sandbox, flooding).release();
            try (var again = ProcessRpc.connect(upgraded, sandbox, flooding)) {
                upgraded.api().post(sandbox.path(flood.path() + "/stdin"), "\n");
                assertThat(again.finish().at("/error/code").asText()).isEqualTo("data_loss");
            }
            try (var events = EventReader.get(sandbox, flood.path() + "/output")) {
                assertThat(events.until("gap").path("to").asLong()).isPositive();
            }
        }
    }
}
