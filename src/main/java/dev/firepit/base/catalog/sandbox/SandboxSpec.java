package dev.firepit.base.catalog.sandbox;

import dev.firepit.base.catalog.Columns;
import dev.firepit.base.catalog.Insert;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Map;

/** The columns that a sandbox's checkpoints and forks inherit from it. */
public record SandboxSpec(
        String template, int cpus, int memoryMib, int diskMib, Map<String, String> env, String defaults) {
    static SandboxSpec read(ResultSet row) throws SQLException {
        return new SandboxSpec(
                row.getString("template"),
                row.getInt("cpus"),
                row.getInt("memory_mib"),
                row.getInt("disk_mib"),
                Columns.map(row, "env"),
                row.getString("defaults"));
    }

    public SandboxSpec withSize(int newCpus, int newMemoryMib, int newDiskMib) {
        return new SandboxSpec(template, newCpus, newMemoryMib, newDiskMib, env, defaults);
    }

    Insert addTo(Insert insert) {
        return insert.set("template", template)
                .set("cpus", cpus)
                .set("memory_mib", memoryMib)
                .set("disk_mib", diskMib)
                .set("env", Columns.json(env))
                .set("defaults", defaults);
    }
}
