package dev.firepit.base.catalog.fleet;

import static dev.firepit.base.error.ErrorCode.HOST_FENCED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.DedicatedConnection;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** This host's lease in the table {@code hosts}, and what becomes of the sandboxes of one that lapses. Time is PostgreSQL's. */
public final class LeaseTable implements AutoCloseable {
    private static final String LOST_BUILD = "its host was lost; start it again, and its finished steps are reused";
    private static final String NOTE_SECRET_IDS = """
            INSERT INTO hosts_with_secret_ids (host, epoch) SELECT id, epoch FROM hosts WHERE id = ?
            ON CONFLICT (host) DO UPDATE SET epoch = excluded.epoch
            """;

    private final Catalog catalog;
    private final ChangeNotifier changes;
    private final Duration length;

    /** Renewals must not wait behind a busy pool. */
    private final DedicatedConnection line;

    private volatile long epoch;

    public LeaseTable(DatabaseUrl url, Catalog catalog, ChangeNotifier changes, Duration length) {
        this.catalog = catalog;
        this.changes = changes;
        this.length = length;
        line = new DedicatedConnection(url, Duration.ofSeconds(Math.clamp(length.toSeconds() / 3, 2, 10)));
    }

    /** Begins a new epoch, which ends that of any other server with this id. */
    public void join(HostRow.Facts facts, String keyDigest) {
        begin(new Insert("hosts")
                .set("id", catalog.host())
                .set("lot", HostFiles.sha256(catalog.host().getBytes(UTF_8)).hashCode())
                .set("name", facts.name())
                .set("address", facts.address())
                .set("port", facts.port())
                .set("version", facts.version())
                .set("compatibility", facts.compatibility())
                .set("key_digest", keyDigest)
                .set("cpus", facts.cpus())
                .set("largest_mib", facts.largestMib())
                .set("memory_mib", facts.memoryMib())
                .set("epoch", "COALESCE((SELECT epoch FROM hosts WHERE id = ?), 0) + 1", catalog.host())
                .set("renewed_at", "CAST(? AS TIMESTAMPTZ)", "now")
                .set("lease", "make_interval(secs => ?)", length.toSeconds())
                .set("lost", false)
                .set("serving", false)
                .replacing("id"));
        changes.write(ChangeNotifier.Topic.ACCESS, List.of());
    }

    /** After {@link #renew} has failed. */
    public void rejoin() {
        begin(
                Statement.of(
                                "UPDATE hosts SET lost = false, epoch = epoch + 1, renewed_at = now() WHERE id = ? AND lost",
                                catalog.host())
                        .orElse(
                                () -> new FirepitException(
                                        HOST_FENCED,
                                        "this host has been removed from the fleet, or another server has a copy of its data folder; restart it to join again")));
    }

    /** Begins a new epoch in which the host takes no calls, to suspend its sandboxes. It must have joined before. */
    public void joinIdle() {
        begin(Statement.of(
                "UPDATE hosts SET lost = false, serving = false, epoch = epoch + 1, renewed_at = now() WHERE id = ?",
                catalog.host()));
    }

    /** Its lost sandboxes that no other host has taken are as they were. */
    private void begin(Statement claim) {
        epoch = catalog.transact(connection -> {
            claim.run(connection);
            Statement.of(NOTE_SECRET_IDS, catalog.host()).run(connection);
            changeStates(connection, "state = lost_as, lost_as = NULL", "state = 'lost'", catalog.host());
            return Statement.of("SELECT epoch FROM hosts WHERE id = ?", catalog.host())
                    .query(connection, row -> row.getLong(1))
                    .getFirst();
        });
    }

    /** False if the epoch is over. */
    public boolean renew() {
        return line.use(Statement.of(
                "UPDATE hosts SET renewed_at = now() WHERE id = ? AND epoch = ?", catalog.host(), epoch)::run);
    }

    /** Gives up one host whose lease has run out, and returns its name. Its sandboxes are lost, but for those that the bucket holds. */
    public Optional<String> giveUpOne() {
        String lapsed = "SELECT id FROM hosts WHERE NOT lost AND renewed_at + lease < now() LIMIT 1";
        if (!catalog.exists(Statement.of(lapsed))) {
            return Optional.empty();
        }
        return catalog.transact(connection -> {
            var giveUp = Statement.of("UPDATE hosts SET lost = true, epoch = epoch + 1 WHERE id = (" + lapsed
                    + " FOR UPDATE SKIP LOCKED) RETURNING id, name");
            var found = giveUp.query(connection, row -> Map.entry(row.getString(1), row.getString(2)));
            for (var host : found) {
                changeStates(
                        connection,
                        "lost_as = state, state = 'lost'",
                        "state <> 'lost' AND NOT EXISTS (SELECT 1 FROM stored_snapshots s WHERE s.id = snapshot AND contents IS NOT NULL)",
                        host.getKey());
                Statement.of(
                                "UPDATE builds SET state = 'failed', failure = ?, failed_step = 0, finished_at = ? WHERE finished_at IS NULL AND host = ?",
                                LOST_BUILD,
                                System.currentTimeMillis(),
                                host.getKey())
                        .run(connection);
            }
            return found.stream().findFirst().map(Map.Entry::getValue);
        });
    }

    private static void changeStates(Connection connection, String change, String which, String host)
            throws SQLException {
        // Tenants before sandboxes, as in every other write.
        Statement.of(
                        "SELECT 1 FROM tenants WHERE id IN (SELECT tenant FROM sandboxes WHERE host = ? AND " + which
                                + ") ORDER BY id FOR NO KEY UPDATE",
                        host)
                .run(connection);
        var update = Statement.of(
                "UPDATE sandboxes SET epoch = epoch + 1, " + change + " WHERE host = ? AND " + which
                        + " RETURNING id, state",
                host);
        for (var events :
                update.query(connection, row -> EventTable.append(row.getString(1), row.getString(2), null))) {
            Catalog.runAll(connection, events);
        }
    }

    @Override
    public void close() {
        line.close();
    }
}
