package dev.firepit.catalog;

import dev.firepit.lab.Deadlines;
import io.agroal.api.AgroalDataSource;
import io.agroal.api.AgroalDataSourceListener;
import io.agroal.api.configuration.supplier.AgroalDataSourceConfigurationSupplier;
import io.agroal.api.exceptionsorter.PostgreSQLExceptionSorter;
import java.sql.SQLException;

/** A pool of connections to PostgreSQL that drops a broken one, as the server's does. */
final class LabPool {
    private LabPool() {}

    static AgroalDataSource open(DatabaseUrl url, int size, AgroalDataSourceListener... listeners) throws SQLException {
        var settings = new AgroalDataSourceConfigurationSupplier().metricsEnabled(true);
        settings.connectionPoolConfiguration()
                .maxSize(size)
                .acquisitionTimeout(Deadlines.STEP)
                .exceptionSorter(new PostgreSQLExceptionSorter())
                .connectionFactoryConfiguration()
                .jdbcUrl(url.forDriver());
        return AgroalDataSource.from(settings, listeners);
    }
}
