package dev.firepit.catalog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.lab.LabPostgres;
import dev.firepit.settings.Settings;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.configuration.supplier.AgroalPropertiesReader;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.flywaydb.core.Flyway;

/** Times placement's queries on real PostgreSQL, among hosts that are only rows. */
public final class PlacementTimer {
    private static final int ROUNDS = 2000;
    private static final Candidates.Need NEED = new Candidates.Need(1, 512, null);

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

    private PlacementTimer() {}

    /** Of all three draws that one placement may need: a warm VM, the template, any host. */
    public static double medianMillis(int hosts) {
        try (var postgres = LabPostgres.start()) {
            var settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_DATABASE_URL", postgres.url()));
            DatabaseUrl url = DatabaseUrl.of(settings).orElseThrow();
            try (var pool = AgroalDataSource.from(
                    new AgroalPropertiesReader().readProperties(Map.of("jdbcUrl", url.forDriver(), "maxSize", "2")))) {
                Flyway flyway = Flyway.configure()
                        .dataSource(pool)
                        .locations("catalog", "fleet")
                        .load();
                flyway.migrate();
                postgres.sql(REGISTER.replace("HOSTS", String.valueOf(hosts)));
                var candidates = new Candidates(Catalog.shared(pool, flyway, url, "timer"));
                return median(IntStream.range(0, 2 * ROUNDS)
                        .mapToObj(round -> time(candidates, String.valueOf(round % 100)))
                        .toList()
                        .subList(ROUNDS, 2 * ROUNDS));
            }
        } catch (SQLException e) {
            throw new AssertionError(e);
        }
    }

    private static double time(Candidates candidates, String offer) {
        long began = System.nanoTime();
        var _ = candidates.withWarm(offer, NEED);
        assertThat(candidates.withTemplate(offer, NEED)).isNotEmpty();
        assertThat(candidates.any(NEED)).isNotEmpty();
        return (System.nanoTime() - began) / 1e6;
    }

    public static double median(List<Double> samples) {
        return samples.stream().sorted().toList().get(samples.size() / 2);
    }
}
