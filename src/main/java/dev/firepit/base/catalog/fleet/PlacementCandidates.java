package dev.firepit.base.catalog.fleet;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.host.CpuFeatures;
import jakarta.inject.Singleton;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Samples a few hosts that could take a sandbox. Each host has a random number in the column {@code lot}, and the query
 * walks that index from a random point, so its cost doesn't grow with the fleet.
 */
@Singleton
public final class PlacementCandidates {
    private static final int SAMPLE_SIZE = 3;
    private static final String FITS = " NOT draining AND has_room AND free_mib >= ? AND largest_mib >= ? AND cpus >= ?"
            + " AND compatibility = COALESCE(?, compatibility)"
            // The comparison is null if either side's features are unknown, and the host then fits.
            + " AND COALESCE(string_to_array(?, ' ') <@ string_to_array(" + HostRow.CPU_FEATURES + ", ' '), true)";

    private static final String COLUMNS = "h.*, true AS responsive, " + HostRow.CPU_FEATURES + " AS cpu_features";

    /**
     * The lateral join with its limit forces the planner to walk the index and look up each host. Otherwise it expects
     * hardly any host to fit, and reads them all.
     */
    private static final String TO_HOST =
            " o, LATERAL (SELECT * FROM responsive_hosts WHERE id = o.host LIMIT 1) h WHERE";

    /**
     * What a sandbox needs from a host. {@code compatibility} and {@code cpuFeatures} are the VMM and CPU that its
     * memory image needs, if it has one.
     */
    public record Requirements(
            int cpus,
            int memoryMib,
            @Nullable String compatibility,
            @Nullable String cpuFeatures) {
        /** For a sandbox with no memory image. */
        public Requirements(int cpus, int memoryMib) {
            this(cpus, memoryMib, null, null);
        }

        public boolean canRestoreOn(HostRow.Facts host) {
            return (compatibility == null || compatibility.equals(host.compatibility()))
                    && CpuFeatures.missing(cpuFeatures, host.cpuFeatures()).isEmpty();
        }
    }

    private final Catalog catalog;

    PlacementCandidates(Catalog catalog) {
        this.catalog = catalog;
    }

    public List<HostRow> withWarm(String offer, Requirements need) {
        return sample("host_offers", " warm > 0 AND offer = ? AND", List.of(offer), need);
    }

    public List<HostRow> withTemplate(String offer, Requirements need) {
        return sample("host_offers", " offer = ? AND", List.of(offer), need);
    }

    public List<HostRow> any(Requirements need) {
        return sample("(SELECT id AS host, lot FROM hosts)", "", List.of(), need);
    }

    private List<HostRow> sample(String lots, String condition, List<Object> values, Requirements need) {
        String half = "(SELECT " + COLUMNS + " FROM " + lots + TO_HOST + condition + FITS
                + " AND o.lot %s ? ORDER BY o.lot LIMIT " + SAMPLE_SIZE + ")";
        var select = Statement.of(half.formatted(">=") + " UNION ALL " + half.formatted("<") + " LIMIT " + SAMPLE_SIZE);
        int startLot = ThreadLocalRandom.current().nextInt();
        for (int use = 0; use < 2; use++) {
            select.values().addAll(values);
            select.values()
                    .addAll(Arrays.asList(
                            need.memoryMib, need.memoryMib, need.cpus, need.compatibility, need.cpuFeatures, startLot));
        }
        return catalog.query(select, HostRow::read);
    }

    /**
     * Chooses the host that builds for a tenant, by rendezvous hashing. The choice changes only when that host leaves
     * or one with a higher hash joins.
     */
    public Optional<HostRow> builder(TenantId tenant) {
        var select = Statement.of(
                "SELECT " + COLUMNS + " FROM responsive_hosts h WHERE NOT draining ORDER BY md5(id || ?) DESC LIMIT 1",
                tenant);
        return catalog.query(select, HostRow::read).stream().findFirst();
    }
}
