package dev.firepit.upgrade;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;
import static org.junit.jupiter.api.Assumptions.assumeTrue;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.firepit.lab.FleetServices;
import dev.firepit.lab.Internet;
import dev.firepit.lab.Lab;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SecretProbe;
import dev.firepit.lab.SmallCache;
import dev.firepit.lab.StateRecorder;
import dev.firepit.lab.StoredSamples;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;

/**
 * Upgrades a data folder, a backup and a fleet from the latest release. {@code scripts/test} builds that release, and
 * names it in {@code FIREPIT_TEST_OLDER_BINARY}.
 */
@Tag("heavy")
@ExtendWith(Lab.class)
class UpgradeIT {
    private static final String RELEASE = System.getenv("FIREPIT_TEST_OLDER_BINARY");

    @BeforeAll
    static void requireRelease() {
        assumeTrue(RELEASE != null, "FIREPIT_TEST_OLDER_BINARY is unset");
    }

    private static Map<String, String> settings(Internet internet) {
        return new HashMap<>(Map.of(
                "FIREPIT_POOL_MAX",
                "0",
                "FIREPIT_EGRESS_CA_FILE",
                internet.authority().toString()));
    }

    private static void startRelease(LabServer server) {
        server.useBinary(RELEASE);
        server.restart();
    }

    private static void upgrade(LabServer server) {
        server.useBinary(LabServer.binary());
        server.restart();
    }

    @TestFactory
    Stream<DynamicTest> whatTheReleaseStoredOpensWhole(Internet internet) {
        List<UpgradeCase> cases = UpgradeCases.selected();
        assertThat(cases).isNotEmpty();
        var server = LabServer.unstarted(settings(internet));
        try {
            startRelease(server);
            cases.forEach(stored -> stored.store(server));
            upgrade(server);
            assertThat(server.dataDir().resolve("catalog.before-upgrade.db")).doesNotExist();
        } catch (RuntimeException | AssertionError e) {
            try (server) {
                throw e;
            }
        }
        return cases.stream()
                .map(stored -> dynamicTest(stored.getClass().getSimpleName(), () -> stored.check(server, internet)))
                .onClose(server::close);
    }

    @Test
    void theReleasesBackupIsRestored(Internet internet, @TempDir Path scratch) {
        assumeFalse(UpgradeCases.isFiltered());
        String backups = scratch.resolve("backups").toString();
        StoredSamples samples;
        try (var cache = SmallCache.make()) {
            Map<String, String> settings = settings(internet);
            settings.putAll(cache.env());
            try (var source = LabServer.unstarted(settings)) {
                startRelease(source);
                samples = StoredSamples.create(source.api());
                source.cli("backup", backups).succeeded();
            }
            try (var target = LabServer.unstarted(settings)) {
                target.cli("restore", backups).succeeded();
                target.restart();
                samples.assertIntact(target.api(), internet);
                samples.delete(target.api());
            }
        }
    }

    /** The second host has nothing but the catalog and the bucket to go by. */
    @Test
    @Tag("fleet")
    void theReleasesFleetIsTakenOverHostByHost(Internet internet) {
        assumeFalse(UpgradeCases.isFiltered());
        try (var cache = SmallCache.make();
                var services = FleetServices.start("127.0.0.1");
                var first = host("first", cache, services, internet);
                var second = host("second", cache, services, internet)) {
            startRelease(first);
            StoredSamples samples = StoredSamples.create(first.api());
            var running = StateRecorder.start(first.api().create());
            running.append("released");
            LabFleet.awaitStored(first.api(), "/sandboxes/" + samples.sandbox());
            LabFleet.awaitStored(first.api(), "/checkpoints/" + samples.checkpoint());

            // This migrates the catalog under the released host, which must go on reading and writing it.
            second.restart();
            running.in(second.api().sandbox(running.sandbox().id())).assertHolds("released");
            first.api()
                    .delete("/checkpoints/" + running.sandbox().checkpoint(Map.of("kind", "disk")))
                    .expect(204);
            // The released host would ignore an ask rule, and send its requests.
            second.api()
                    .post("/sandboxes", Map.of("network", Map.of("allow", List.of("*"), "ask", List.of("a.test"))))
                    .problem(409, "wrong_state");
            // The released host stores a grant by its name alone.
            SecretProbe.put(second.api(), "x-mixed", "kept");
            first.api()
                    .post(
                            running.sandbox().path("/network/add"),
                            Map.of("allow", List.of("a.test"), "secrets", List.of("x-mixed")))
                    .expect(200);

            upgrade(first);
            try (LabSandbox sandbox = running.sandbox()) {
                running.assertHolds("released");
                assertThat(SecretProbe.sentBy(sandbox, internet, "x-mixed")).containsValue("kept");
            }
            second.cli("host", "drain", "first").succeeded();
            first.stop();
            samples.assertIntact(second.api(), internet);
            samples.delete(second.api());
        }
    }

    private static LabServer host(String name, SmallCache cache, FleetServices services, Internet internet) {
        Map<String, String> settings = settings(internet);
        settings.putAll(cache.env());
        settings.putAll(services.env(name));
        return LabServer.unstarted(settings);
    }
}
