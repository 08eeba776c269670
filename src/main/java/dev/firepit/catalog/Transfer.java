package dev.firepit.catalog;

import static dev.firepit.error.ErrorCode.WRONG_STATE;

import dev.firepit.catalog.Catalog.Statement;
import dev.firepit.error.FirepitException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Copies a single host's catalog into a new fleet's, whole or not at all. */
public final class Transfer {
    /** Each comes after those that it refers to. */
    static final List<String> TABLES = List.of(
            "authority",
            "tenants",
            "api_keys",
            "audit_lines",
            "events",
            "sandboxes",
            "sandbox_labels",
            "checkpoints",
            "checkpoint_labels",
            "builds",
            "build_lines",
            "build_steps",
            "template_tags",
            "template_pools",
            "template_snapshots",
            "secrets",
            "egress_logs",
            "egress_batches");

    private static final int BATCH = 1000;

    private Transfer() {}

    /** Returns how many rows it copied: none if an earlier run has. */
    public static long run(Catalog own, Catalog fleet) {
        own.migrate();
        fleet.migrate();
        Optional<AuthorityTable.Row> present = new AuthorityTable(fleet).find();
        if (present.isPresent() && present.equals(new AuthorityTable(own).find())) {
            return 0;
        }
        if (present.isPresent()) {
            throw new FirepitException(
                    WRONG_STATE,
                    "that database holds a fleet already, and catalogs can't be merged; name an empty one, before any other host has started");
        }
        return own.transact(from -> fleet.transact(to -> {
            long rows = 0;
            Statement.of("SET LOCAL idle_in_transaction_session_timeout = 0").run(to);
            Statement.of("DELETE FROM tenants").run(to);
            for (String table : TABLES) {
                rows += copy(table, from, to);
            }
            Statement.of("UPDATE sandboxes SET host = ?", fleet.host()).run(to);
            Statement.of("UPDATE builds SET host = ?", fleet.host()).run(to);
            return rows;
        }));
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
                    .formatted(table, String.join(", ", columns), Search.marks(columns)))) {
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
