package dev.firepit.base.catalog.fleet;

import static dev.firepit.lab.Deadlines.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.lab.LabCatalog;
import dev.firepit.lab.LabPostgres;
import io.agroal.api.AgroalDataSource;
import java.sql.SQLException;
import org.flywaydb.core.Flyway;

/** Hosts that are only rows in a real PostgreSQL, for placement to choose among. */
public final class RegisteredHosts implements AutoCloseable {
    private static final PlacementCandidates.Requirements NEED = new PlacementCandidates.Requirements(1, 512);

    /** Each offers ten of a hundred templates, and a fifth of the offers are warm. A tenth of the hosts are full. */
    private static final String REGISTER = """
            INSERT INTO hosts (id, lot, name, address, port, version, compatibility, key_digest, cpus, largest_mib,
                    memory_mib, epoch, renewed_at, lease, serving, free_mib, has_room)
                SELECT n, hashint4(n), n, '192.0.2.1', 1, '1', 'cpu', '', 64, 65536,
                    262144, 1, now() + '1 hour', '1 minute', true, 1024 + n, n % 10 > 0
                FROM generate_series(1, HOSTS) AS n;
            INSERT INTO host_offers (host, lot, offer, warm)
                SELECT id, lot, (id::int + 7 * n) % 100, (n <= 2)::int FROM hosts, generate_series(1, 10) AS n;
            ANALYZE
            """;

    private final LabPostgres postgres = LabPostgres.start();
    private final AgroalDataSource pool;
    private final PlacementCandidates candidates;

    public RegisteredHosts(int hosts) throws SQLException {
        DatabaseUrl url = LabCatalog.url(postgres);
        pool = LabCatalog.pool(url, 2);
        Flyway flyway = LabCatalog.migrate(url);
        postgres.sql(REGISTER.replace("HOSTS", String.valueOf(hosts)));
        candidates = new PlacementCandidates(Catalog.shared(pool, flyway, url, "placer"));
    }

    /** Makes all three draws that one placement may need: a warm VM, the template, any host. */
    public void place(int round) {
        String offer = String.valueOf(round % 100);
        var _ = candidates.withWarm(offer, NEED);
        assertThat(candidates.withTemplate(offer, NEED)).isNotEmpty();
        assertThat(candidates.any(NEED)).isNotEmpty();
    }

    /** By PostgreSQL's own count, which a connection adds to as it ends. */
    long rowsRead() {
        pool.getConfiguration().connectionPoolConfiguration().setMinSize(0);
        pool.flush(AgroalDataSource.FlushMode.ALL);
        eventually()
                .until(() -> postgres.sql("SELECT 1 FROM pg_stat_activity WHERE application_name = 'firepit'")
                        .isEmpty());
        return Long.parseLong(postgres.sql(
                        "SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables WHERE relname IN ('hosts', 'host_offers')")
                .getFirst());
    }

    @Override
    public void close() {
        try (postgres) {
            pool.close();
        }
    }
}
