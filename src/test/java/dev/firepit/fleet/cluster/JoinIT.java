package dev.firepit.fleet.cluster;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.FleetServices;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabClient;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.LabVolume;
import dev.firepit.lab.SmallCache;
import dev.firepit.lab.StateRecorder;
import dev.firepit.lab.StoredSamples;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Tests turning a single host into the first host of a fleet. */
@Tag("long")
@Tag("fleet")
@ExtendWith(Lab.class)
class JoinIT {
    private static Map<String, String> settings(SmallCache cache, Internet internet) {
        var settings = new HashMap<>(cache.env());
        settings.put("FIREPIT_POOL_MAX", "0");
        settings.put("FIREPIT_EGRESS_CA_FILE", internet.authority().toString());
        return settings;
    }

    @Test
    void aSingleHostBecomesAFleetsFirstAndAnotherTakesOverAllThatItHad(Internet internet) {
        try (var cache = SmallCache.make();
                var services = FleetServices.start("127.0.0.1");
                var first = LabServer.start(settings(cache, internet));
                var second = LabServer.unstarted(settings(cache, internet))) {
            String key = first.api()
                    .post("/keys", Map.of("name", "old", "scope", "admin"))
                    .expect(201)
                    .json()
                    .path("key")
                    .asText();
            var samples = StoredSamples.create(first.api());
            var running = StateRecorder.start(first.api().create());
            running.append("single");
            LabVolume.create(first.api(), "joined").write("file", "single");
            String masterKey = first.dataDir().resolve("master-key").toString();
            Map.of("first", first, "second", second).forEach((name, server) -> {
                services.env(name).forEach(server::set);
                server.set("FIREPIT_MASTER_KEY_FILE", masterKey);
            });

            first.stop();
            CommandResult tooEarly = first.cli("serve");
            assertThat(tooEarly.exitCode()).as("%s", tooEarly).isEqualTo(1);
            assertThat(tooEarly.stderr()).contains("host join");
            first.cli("host", "join").succeeded();
            first.cli("host", "join").succeeded();
            first.restart();
            running.assertHolds("single");

            second.restart();
            assertThat(new LabVolume(second.api(), "joined").read("file")).isEqualTo("single");
            second.cli("host", "drain", "first").succeeded();
            first.stop();
            LabClient api = second.api().withKey(key);
            try (LabSandbox moved = api.sandbox(running.sandbox().id())) {
                eventually().until(() -> moved.state().equals("running"));
                running.in(moved).assertHolds("single");
            }
            samples.assertIntact(api, internet);
            samples.delete(api);
        }
    }
}
