package dev.firepit.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.ApiClient;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Keepsakes;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabBuild;
import dev.firepit.lab.LabServer;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** {@code scripts/test-upgrade} names the older executable. Without one, both sides are the current one. */
@Tag("long")
@ExtendWith(Lab.class)
class UpgradeIT {
    @Test
    void whatAnOlderVersionWroteOpensWhole(Internet internet) {
        try (var server = LabServer.unstarted(Map.of(
                "FIREPIT_POOL_MAX",
                "0",
                "FIREPIT_EGRESS_CA_FILE",
                internet.authority().toString()))) {
            server.useBinary(System.getenv().getOrDefault("FIREPIT_TEST_OLDER_BINARY", LabServer.binary()));
            server.restart();
            ApiClient api = server.api();
            String key = server.key();
            Keepsakes keepsakes = Keepsakes.leaveWith(api);
            LabBuild built = LabBuild.start(
                            api, Map.of("template", "built", "dockerfile", "FROM base\nRUN echo built >/var/tmp/word"))
                    .ready();
            server.cli("down").succeeded();

            server.useBinary(LabServer.binary());
            server.restart();

            assertThat(server.key()).isEqualTo(key);
            assertThat(server.dataDir().resolve("catalog.before-upgrade.db")).doesNotExist();
            keepsakes.assertWholeWith(api, internet);
            try (var sandbox = built.create()) {
                assertThat(sandbox.sh("cat /var/tmp/word")).isEqualTo("built\n");
            }
            keepsakes.deleteWith(api);
        }
    }
}
