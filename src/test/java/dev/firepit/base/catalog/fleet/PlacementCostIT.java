package dev.firepit.base.catalog.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import java.sql.SQLException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Checks that the cost of choosing a host does not grow with the fleet. */
@Tag("fleet")
class PlacementCostIT {
    /** Enough for PostgreSQL to go over to a generic plan. */
    private static final int PLACEMENTS = 100;

    @Test
    void aPlacementAmongAThousandHostsReadsAFewDozenRows() throws SQLException {
        try (var hosts = new RegisteredHosts(1000)) {
            long before = hosts.rowsRead();

            IntStream.range(0, PLACEMENTS).forEach(hosts::place);

            assertThat((hosts.rowsRead() - before) / PLACEMENTS).isBetween(9L, 50L);
        }
    }
}
