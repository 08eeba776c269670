package dev.firepit.base.catalog;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.error.FirepitException;
import dev.firepit.lab.LabCatalog;
import dev.firepit.lab.LabPgBouncer;
import dev.firepit.lab.LabPostgres;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Connects to PostgreSQL through PgBouncer, over TLS. */
@Tag("fleet")
class PoolerIT {
    @AutoClose
    private static LabPostgres postgres;

    @AutoClose
    private static LabPgBouncer pooler;

    @BeforeAll
    static void start() {
        postgres = LabPostgres.start();
        pooler = new LabPgBouncer(postgres, "IP:127.0.0.1");
    }

    private static String timeoutsOf(String url) throws SQLException {
        try (var connection = LabCatalog.url(url).connect()) {
            return Statement.of("SELECT current_setting('idle_in_transaction_session_timeout')"
                            + " || ' ' || current_setting('lock_timeout')")
                    .query(connection, row -> row.getString(1))
                    .getFirst();
        }
    }

    private static void assertRefused(String url, String reason) {
        assertThatThrownBy(() -> DatabaseCheck.requireUsable(LabCatalog.url(url), Duration.ZERO))
                .hasMessageContaining(reason)
                .hasMessageNotContaining("lab-only")
                .isInstanceOfSatisfying(
                        FirepitException.class,
                        refusal -> assertThat(refusal.code()).isEqualTo(BAD_SETTING));
    }

    @Test
    void aSessionHasItsTimeoutsWithOrWithoutThePooler() throws SQLException {
        DatabaseCheck.requireUsable(LabCatalog.url(pooler.verifiedUrl("session")), Duration.ZERO);

        assertThat(timeoutsOf(pooler.verifiedUrl("session"))).isEqualTo("10s 20s");
        assertThat(timeoutsOf(pooler.url("session") + "?sslmode=require")).isEqualTo("10s 20s");
        assertThat(timeoutsOf(postgres.url())).isEqualTo("10s 20s");
        assertThat(timeoutsOf(postgres.url() + "?options=-c%20lock_timeout%3D7s"))
                .isEqualTo("10s 7s");
    }

    @Test
    void aPoolerThatSharesSessionsIsRefused() {
        assertRefused(pooler.verifiedUrl("transaction"), "set pool_mode = session");
        assertRefused(pooler.verifiedUrl("statement"), "set pool_mode = session");
    }

    @Test
    void aMistakeIsNotTakenForAnOutage() {
        String url = pooler.verifiedUrl("session");
        assertRefused(url.replace("-password", "-guess"), "check the user, password and database");
        assertRefused(pooler.verifiedUrl("nosuch"), "check the user, password and database");
        assertRefused(url + "&options=-c%20work_mem%3D8MB", "leave it out");
        assertRefused(pooler.url("session") + "?sslmode=disable", "set sslmode=verify-full");
        assertRefused(postgres.url() + "?sslmode=verify-full", "turn TLS on");
    }

    @Test
    void aServerWithAnotherNameOrAnUnknownAuthorityIsRefused() {
        String plain = pooler.url("session");
        assertRefused(pooler.verifiedUrl("session").replace("127.0.0.1", "localhost"), "as its certificate does");
        assertRefused(
                plain.replace("127.0.0.1", "localhost") + "?sslrootcert=" + pooler.certificate(),
                "as its certificate does");
        assertRefused(plain + "?sslmode=verify-full", "PKIX");
        assertRefused(plain + "?sslrootcert=system", "PKIX");
        assertRefused(plain + "?sslrootcert=/nonexistent", "set sslrootcert");
    }

    /** The silent connection stays open, as that of a host behind a broken network does. */
    @Test
    @Tag("long")
    void theLocksOfAHostThatFallsSilentAreFreed() throws SQLException {
        DatabaseUrl url = LabCatalog.url(pooler.verifiedUrl("session"));
        var lock = Statement.of("SELECT pg_advisory_xact_lock(1)");
        try (var silent = url.connect();
                var other = url.connect()) {
            silent.setAutoCommit(false);
            lock.run(silent);
            assertThat(postgres.sql("SELECT pg_try_advisory_xact_lock(1)")).containsExactly("f");

            assertThat(lock.run(other)).isTrue();

            assertThatThrownBy(silent::commit).isInstanceOf(SQLException.class);
        }
    }
}
