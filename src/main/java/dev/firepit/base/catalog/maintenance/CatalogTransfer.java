package dev.firepit.base.catalog.maintenance;

import static dev.firepit.base.error.ErrorCode.WRONG_STATE;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.PageQuery;
import dev.firepit.base.error.FirepitException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** Copies a single host's catalog into a new fleet's, whole or not at all. */
public final class CatalogTransfer {
    /** The tables to copy, each after those that it refers to. */
    public static final List<String> TABLES = List.of(
            "authority",
            "tenants",
            "api_keys",
            "audit_lines",
            "events",
            "webhooks",
            "webhook_deliveries",
            "history_lines",
            "orphaned_histories",
            "usage_records",
            "usage_heartbeats",
            "sandboxes",
            "sandbox_labels",
            "preview_links",
            "checkpoints",
            "checkpoint_labels",
            "builds",
            "build_lines",
            "build_steps",
            "build_step_users",
            "template_tags",
            "template_pools",
            "template_snapshots",
            "volumes",
            "volume_mounts",
            "key_mounts",
            "volume_leftovers",
            "secrets",
            "reserved_secret_ids",
            "approvals",
            "egress_logs",
            "egress_batches");

    private static final int BATCH = 1000;

    private CatalogTransfer() {}

    /** Returns how many rows it copied. It replaces what an earlier run left, since the host may have served since. */
    public static long run(Catalog own, Catalog fleet) {
        own.migrate();
        fleet.migrate();
        // Checkpoint the write-ahead log, so that the database file is complete without it.
        var _ = own.exists(Statement.of("PRAGMA wal_checkpoint(TRUNCATE)"));
        return own.transact(from -> fleet.transact(to -> {
            long rows = 0;
            Statement.of("SET LOCAL idle_in_transaction_session_timeout = 0").run(to);
            // A fleet's first host writes its certificate authority first, so this lock keeps one from starting
            // meanwhile.
            Statement.of("LOCK TABLE authority IN EXCLUSIVE MODE").run(to);
            requireUnused(fleet.host(), to);
            Statement.of("TRUNCATE " + String.join(", ", TABLES)).run(to);
            for (String table : TABLES) {
                rows += copy(table, from, to);
            }
            Statement.of("UPDATE sandboxes SET host = ?", fleet.host()).run(to);
            Statement.of("UPDATE usage_heartbeats SET host = ?", fleet.host()).run(to);
            Statement.of("UPDATE builds SET host = ?", fleet.host()).run(to);
            Statement.of("UPDATE volumes SET host = ? WHERE host IS NOT NULL", fleet.host())
                    .run(to);
            Statement.of("UPDATE volume_leftovers SET host = ?", fleet.host()).run(to);
            return rows;
        }));
    }

    private static void requireUnused(String host, Connection to) throws SQLException {
        var used = Statement.of(
                "SELECT 1 FROM hosts UNION ALL SELECT 1 FROM authority, receipts WHERE NOT starts_with(writer, ?)",
                host + "/");
        if (used.run(to)) {
            throw new FirepitException(
                    WRONG_STATE,
                    "that database holds a fleet already, and catalogs can't be merged; name an empty one, before any other host has started");
        }
    }

    private static long copy(String table, Connection from, Connection to) throws SQLException {
        try (var select = from.prepareStatement("SELECT * FROM " + table);
                var rows = select.executeQuery()) {
            var columns = new ArrayList<String>();
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                columns.add(rows.getMetaData().getColumnName(column));
            }
            long count = 0;
            try (var insert = to.prepareStatement("INSERT INTO %s (%s) VALUES (%s)"
                    .formatted(table, String.join(", ", columns), PageQuery.placeholders(columns)))) {
                while (rows.next()) {
                    for (int column = 1; column <= columns.size(); column++) {
                        insert.setObject(column, rows.getObject(column));
                    }
                    insert.addBatch();
                    if (++count % BATCH == 0) {
                        insert.executeBatch();
                    }
                }
                insert.executeBatch();
            }
            return count;
        }
    }
}
