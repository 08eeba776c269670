package dev.firepit.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.BlockedReader;
import dev.firepit.lab.Internet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.Probe;
import java.util.List;
import java.util.Map;

/**
 * A snapshot with the release's agent has its dead connections reset, and a stored rule for a name without a port
 * doesn't allow SSH.
 */
final class ConnectionsCase implements UpgradeCase {
    private BlockedReader reader;

    @Override
    public void store(LabServer released) {
        LabSandbox sandbox = released.api().create(Map.of("network", BlockedReader.NETWORK));
        released.api()
                .post(sandbox.path("/network/add"), Map.of("allow", List.of("a.test")))
                .expect(200);
        reader = BlockedReader.start(sandbox);
        sandbox.suspend();
    }

    @Override
    public void check(LabServer upgraded, Internet internet) {
        try (LabSandbox sandbox = reader.sandbox()) {
            sandbox.resume();
            reader.awaitResets();
            assertThat(Probe.tcp("a.test", 22).send("SSH-2.0-x\r\n").from(sandbox))
                    .isEqualTo("[ConnectionResetError]");
        }
    }
}
