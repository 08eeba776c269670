package dev.firepit.app.server;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.CommandResult;
import dev.firepit.lab.CredentialEndpoint;
import dev.firepit.lab.FleetServices;
import dev.firepit.lab.LabCatalog;
import dev.firepit.lab.LabFleet;
import dev.firepit.lab.LabPgBouncer;
import dev.firepit.lab.LabPostgres;
import dev.firepit.lab.LabS3;
import dev.firepit.lab.LabSandbox;
import dev.firepit.lab.LabServer;
import dev.firepit.lab.SmallCache;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A host in a cloud: it has no keys for its bucket, and reaches PostgreSQL through PgBouncer and TLS. */
@Tag("fleet")
class CloudServicesIT {
    @AutoClose
    private final LabPostgres postgres = LabPostgres.start();

    @AutoClose
    private final LabPgBouncer pooler = new LabPgBouncer(postgres, "IP:127.0.0.1");

    private Map<String, String> env(CredentialEndpoint endpoint, Path masterKey) {
        var env = new HashMap<>(endpoint.env("instance-role"));
        env.put("FIREPIT_DATABASE_URL", pooler.verifiedUrl("session"));
        env.put("FIREPIT_MASTER_KEY_FILE", masterKey.toString());
        return env;
    }

    /** This bucket refuses everybody, which ends each start before it boots a VM. */
    @Test
    void theServerPresentsEachSourcesCredentialsAndItsPoolHasTheTimeouts() throws IOException {
        LabCatalog.migrate(LabCatalog.url(postgres));
        postgres.sql("ALTER TABLE receipts ADD COLUMN timeouts TEXT DEFAULT"
                + " current_setting('idle_in_transaction_session_timeout') || ' ' || current_setting('lock_timeout')");
        Path masterKey = FleetServices.newMasterKey();
        try (var endpoint = CredentialEndpoint.numbering();
                var server = LabServer.unstarted(env(endpoint, masterKey))) {
            for (String source : List.of("instance-role", "container", "process")) {
                int number = endpoint.expiries().size();
                endpoint.env(source).forEach(server::set);

                CommandResult run = server.cli("serve");

                assertThat(run.stderr()).contains("AccessDenied");
                assertThat(endpoint.callers().getLast())
                        .as(source)
                        .isEqualTo(new CredentialEndpoint.Caller("id-" + number, "token-" + number));
            }
            endpoint.env("instance-role").forEach(server::set);
            endpoint.setHasRole(false);

            CommandResult refused = server.cli("serve");

            assertThat(refused.exitCode()).isEqualTo(1);
            assertThat(refused.stderr()).contains("got no credentials from the instance's role", "attach a role");
            assertThat(postgres.sql("SELECT DISTINCT timeouts FROM receipts")).containsExactly("10s 20s");
        } finally {
            Files.delete(masterKey);
        }
    }

    @Test
    @Tag("long")
    void aHostStoresSnapshotsAcrossRenewalsAndARestartOfPostgres() throws IOException {
        Path masterKey = FleetServices.newMasterKey();
        try (var s3 = LabS3.start();
                var cache = SmallCache.make();
                var endpoint = CredentialEndpoint.forLabS3()) {
            Map<String, String> env = env(endpoint, masterKey);
            env.putAll(cache.env());
            env.putAll(Map.of("FIREPIT_S3_URL", s3.url(), "FIREPIT_POOL_MAX", "0"));
            try (var server = LabServer.start(env);
                    LabSandbox sandbox = server.api().create(Map.of())) {
                int issued = endpoint.expiries().size();
                postgres.restart();
                eventually().until(() -> server.api().get(sandbox.path("")).status() == 200);

                eventually().until(() -> {
                    LabFleet.awaitStored(server.api(), "/checkpoints/" + sandbox.checkpoint(Map.of()));
                    return endpoint.expiries().size() > issued;
                });

                // The host acknowledges a change once PostgreSQL has notified it.
                server.api().post("/tenants", Map.of("name", "notified")).expect(201);
                eventually()
                        .until(() -> postgres.sql("SELECT hosts.revision = fleet.revision FROM hosts, fleet")
                                .equals(List.of("t")));
            }
        } finally {
            Files.delete(masterKey);
        }
    }
}
