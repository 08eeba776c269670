package dev.firepit.lab;

import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.settings.Settings;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.AgroalDataSourceListener;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.agroal.api.exceptionsorter.PostgreSQLExceptionSorter;
import java.sql.SQLException;
import java.util.Map;
import org.flywaydb.core.Flyway;

/** A fleet's catalog in the lab's PostgreSQL, for tests that use it without a server. */
public final class LabCatalog {
    private LabCatalog() {}

    public static DatabaseUrl url(LabPostgres postgres) {
        return url(postgres.url());
    }

    public static DatabaseUrl url(String text) {
        var settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_DATABASE_URL", text));
        return DatabaseUrl.of(settings).orElseThrow();
    }

    public static Flyway migrate(DatabaseUrl url) {
        Flyway flyway = Flyway.configure()
                .dataSource(url.jdbcUrl(), null, null)
                .locations("catalog", "fleet")
                .load();
        flyway.migrate();
        return flyway;
    }

    /** Returns a connection pool that discards broken connections, as the server's pool does. */
    public static AgroalDataSource pool(DatabaseUrl url, int size, AgroalDataSourceListener... listeners)
            throws SQLException {
        var settings = new AgroalDataSourceConfigurationSupplier().metricsEnabled(true);
        settings.connectionPoolConfiguration()
                .maxSize(size)
                .acquisitionTimeout(Deadlines.STEP)
                .exceptionSorter(new PostgreSQLExceptionSorter())
                .connectionFactoryConfiguration()
                .jdbcUrl(url.jdbcUrl())
                .initialSql(DatabaseUrl.SESSION_SETUP);
        return AgroalDataSource.from(settings, listeners);
    }
}
