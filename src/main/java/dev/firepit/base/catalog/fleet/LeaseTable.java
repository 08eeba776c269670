package dev.firepit.base.catalog.fleet;

import static dev.firepit.base.error.ErrorCode.HOST_FENCED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Catalog.Statement;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.DedicatedConnection;
import dev.firepit.base.catalog.Insert;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.HostFiles;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Keeps this host's lease in the table {@code hosts}, and marks other hosts as lost when their leases run out. All
 * times come from PostgreSQL's clock, so the hosts' clocks needn't agree.
 */
public final class LeaseTable implements AutoCloseable {
    private static final String LOST_BUILD_FAILURE =
            "its host was lost; start it again, and its finished steps are reused";
    private static final String RECORD_SECRET_ID_SUPPORT = """
            INSERT INTO hosts_with_secret_ids (host, epoch) SELECT id, epoch FROM hosts WHERE id = ?
            ON CONFLICT (host) DO UPDATE SET epoch = excluded.epoch
            """;

    private final Catalog catalog;
    private final ChangeNotifier changes;
    private final Duration length;

    /** Renewals have their own connection, so that they never wait for a busy pool. */
    private final DedicatedConnection renewalConnection;

    private volatile long epoch;

    public LeaseTable(DatabaseUrl url, Catalog catalog, ChangeNotifier changes, Duration length) {
        this.catalog = catalog;
        this.changes = changes;
        this.length = length;
        renewalConnection = new DedicatedConnection(url, Duration.ofSeconds(Math.clamp(length.toSeconds() / 3, 2, 10)));
    }

    /** Registers this host and begins a new epoch, which ends the lease of any other server with the same id. */
    public void join(HostRow.Facts facts, String keyDigest) {
        beginEpoch(new Insert("hosts")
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
        catalog.write(new Insert("host_cpus")
                .set("host", catalog.host())
                .set("features", facts.cpuFeatures())
                .replacing("host"));
        changes.write(ChangeNotifier.Topic.ACCESS, List.of());
    }

    /** Begins a new epoch after {@link #renew} has returned false. */
    public void rejoin() {
        beginEpoch(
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
        beginEpoch(Statement.of(
                "UPDATE hosts SET lost = false, serving = false, epoch = epoch + 1, renewed_at = now() WHERE id = ?",
                catalog.host()));
    }

    /** Begins an epoch, and restores this host's lost sandboxes that no other host has taken over. */
    private void beginEpoch(Statement claim) {
        epoch = catalog.transact(connection -> {
            claim.run(connection);
            Statement.of(RECORD_SECRET_ID_SUPPORT, catalog.host()).run(connection);
            SandboxStatusWriter.unmarkLost(connection, catalog.host());
            return Statement.of("SELECT epoch FROM hosts WHERE id = ?", catalog.host())
                    .query(connection, row -> row.getLong(1))
                    .getFirst();
        });
    }

    /** Extends the lease. Returns false if this host's epoch has ended. */
    public boolean renew() {
        return renewalConnection.use(Statement.of(
                "UPDATE hosts SET renewed_at = now() WHERE id = ? AND epoch = ?", catalog.host(), epoch)::run);
    }

    /** Marks one host whose lease has run out as lost, with its sandboxes and builds, and returns its name. */
    public Optional<String> markOneHostLost() {
        String lapsed = "SELECT id FROM hosts WHERE NOT lost AND renewed_at + lease < now() LIMIT 1";
        if (!catalog.exists(Statement.of(lapsed))) {
            return Optional.empty();
        }
        return catalog.transact(connection -> {
            var markLost = Statement.of("UPDATE hosts SET lost = true, epoch = epoch + 1 WHERE id = (" + lapsed
                    + " FOR UPDATE SKIP LOCKED) RETURNING id, name");
            var found = markLost.query(connection, row -> Map.entry(row.getString(1), row.getString(2)));
            for (var host : found) {
                SandboxStatusWriter.markLost(connection, host.getKey());
                Statement.of(
                                "UPDATE builds SET state = 'failed', failure = ?, failed_step = 0, finished_at = ? WHERE finished_at IS NULL AND host = ?",
                                LOST_BUILD_FAILURE,
                                System.currentTimeMillis(),
                                host.getKey())
                        .run(connection);
            }
            return found.stream().findFirst().map(Map.Entry::getValue);
        });
    }

    @Override
    public void close() {
        renewalConnection.close();
    }
}
