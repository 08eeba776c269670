package dev.firepit.base.catalog.fleet;

import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A row of {@code hosts}. */
public record HostRow(
        String id,
        Facts facts,
        Capacity capacity,
        String state,
        boolean draining,
        @Nullable String notice) {
    /** The CPU features of the host with the alias {@code h}. */
    static final String CPU_FEATURES = "(SELECT features FROM host_cpus c WHERE c.host = h.id)";

    public static final String READY = "ready";

    /** Its server is stopped or silent, and its lease still runs. */
    public static final String AWAY = "away";

    public static final String LOST = "lost";

    /**
     * What a host reports about itself when it joins the fleet.
     *
     * @param cpuFeatures absent while the host runs a version that doesn't report them
     * @param largestMib the memory of the largest guest that it accepts
     * @param memoryMib what guests' sizes may add up to
     */
    public record Facts(
            String name,
            String address,
            int port,
            String version,
            String compatibility,
            @Nullable String cpuFeatures,
            int cpus,
            long largestMib,
            long memoryMib) {}

    /** A host's free capacity. {@code open} is false while it is low on real memory or disk space. */
    public record Capacity(long freeMib, long storeFreeMib, boolean open) {}

    public boolean isLost() {
        return state.equals(LOST);
    }

    /** Whether it would start a guest of this size now. */
    public boolean canStart(int memoryMib) {
        return state.equals(READY) && !draining && capacity.open && capacity.freeMib >= memoryMib;
    }

    /** Reads a row, which must also have the computed columns {@code responsive} and {@code cpu_features}. */
    static HostRow read(ResultSet row) throws SQLException {
        String liveState = row.getBoolean("responsive") ? READY : AWAY;
        return new HostRow(
                row.getString("id"),
                new Facts(
                        row.getString("name"),
                        row.getString("address"),
                        row.getInt("port"),
                        row.getString("version"),
                        row.getString("compatibility"),
                        row.getString("cpu_features"),
                        row.getInt("cpus"),
                        row.getLong("largest_mib"),
                        row.getLong("memory_mib")),
                new Capacity(row.getLong("free_mib"), row.getLong("store_free_mib"), row.getBoolean("has_room")),
                row.getBoolean("lost") ? LOST : liveState,
                row.getBoolean("draining"),
                row.getString("notice"));
    }
}
