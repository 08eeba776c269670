package dev.firepit.base.catalog.fleet;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.ChangeListener;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DatabaseCheck;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.egress.EgressLogTable;
import dev.firepit.base.catalog.egress.SecretTable;
import dev.firepit.base.catalog.maintenance.CatalogTransfer;
import dev.firepit.base.catalog.sandbox.CheckpointRow;
import dev.firepit.base.catalog.sandbox.CheckpointTable;
import dev.firepit.base.catalog.sandbox.HistoryTable;
import dev.firepit.base.catalog.sandbox.SandboxChanges;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxSpec;
import dev.firepit.base.catalog.sandbox.SandboxStatus;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Lost;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Paused;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Running;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.catalog.sandbox.UsageSpans;
import dev.firepit.base.catalog.tenant.TenantTable;
import dev.firepit.base.catalog.tenant.UsageTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.host.Ids;
import dev.firepit.lab.Deadlines;
import dev.firepit.lab.LabCatalog;
import dev.firepit.lab.LabPostgres;
import io.agroal.api.AgroalDataSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The rules that keep a fleet's hosts apart, on real PostgreSQL and without VMs. */
@Tag("fleet")
class SharedCatalogIT {
    private static final Running RUNNING = new Running("machine", null);
    private static final PlacementCandidates.Requirements SMALL = new PlacementCandidates.Requirements(1, 512);
    private static LabPostgres postgres;
    private static DatabaseUrl url;
    private static AgroalDataSource pool;
    private static Flyway flyway;

    private final Member one = new Member("one");
    private final Member two = new Member("two");

    private static final class Member {
        final Catalog catalog;
        final ChangeNotifier changes;
        final LeaseTable leases;
        final SandboxTable sandboxes;
        final HostTable hosts;

        Member(String id) {
            catalog = Catalog.shared(pool, flyway, url, id);
            changes = new ChangeNotifier(catalog);
            leases = new LeaseTable(url, catalog, changes, Duration.ofHours(1));
            sandboxes = new SandboxTable(catalog, new SandboxChanges());
            hosts = new HostTable(catalog, changes);
            leases.join(
                    new HostRow.Facts(id, "192.0.2.1", 1, "1", "cpu of " + id, "avx " + id, 2, 4096, 8192), "digest");
        }

        SandboxRow create(Map<String, String> labels) {
            String id = Ids.next();
            sandboxes.insert(List.of(new SandboxRow(
                    DEFAULT,
                    id,
                    null,
                    sandboxes.newOwnership(),
                    RUNNING,
                    new SandboxSpec("base", 1, 512, 1024, Map.of(), "{}"),
                    new SandboxRow.Ancestry(id, null, null),
                    labels,
                    null,
                    null,
                    null,
                    Instant.now(),
                    null,
                    null)));
            return reread(id);
        }

        void commit(SandboxRow row, Transition transition, SandboxStatus status) {
            new SandboxStatusWriter(catalog, new SandboxChanges()).commit(StatusChange.of(row, transition, status));
        }

        void resize(String id, SandboxStatus status, int cpus, int memoryMib, int diskMib) {
            var spec = new SandboxSpec("base", cpus, memoryMib, diskMib, Map.of(), "{}");
            new SandboxStatusWriter(catalog, new SandboxChanges())
                    .commit(StatusChange.of(reread(id), Transition.RESIZE, status)
                            .withSpec(spec));
        }

        SandboxRow reread(String id) {
            return sandboxes.find(id).orElseThrow();
        }
    }

    @BeforeAll
    static void start() throws SQLException {
        postgres = LabPostgres.start();
        url = LabCatalog.url(postgres);
        pool = LabCatalog.pool(url, 4);
        flyway = LabCatalog.migrate(url);
    }

    @AfterEach
    void empty() {
        List.of(one, two).forEach(member -> member.leases.close());
        postgres.sql(
                "TRUNCATE sandboxes, checkpoints, hosts, locks, stored_snapshots, secrets, egress_logs CASCADE; UPDATE tenants SET quotas = '{}', creates_due = 0");
    }

    @AfterAll
    static void stop() {
        pool.close();
        postgres.close();
    }

    private void giveUpOne() {
        postgres.sql("UPDATE hosts SET renewed_at = now() - lease WHERE id = 'one'");
        assertThat(two.leases.markOneHostLost()).contains("one");
        assertThat(two.leases.markOneHostLost()).isEmpty();
    }

    private static void assertRefused(ErrorCode code, ThrowingCallable step) {
        assertThatThrownBy(step)
                .isInstanceOfSatisfying(
                        FirepitException.class,
                        failure -> assertThat(failure.code()).isEqualTo(code));
    }

    @Test
    void aLostHostWritesNothingAndKeepsOnlyWhatNobodyTook() {
        SandboxRow taken = one.create(Map.of());
        SandboxRow left = one.create(Map.of());
        giveUpOne();

        assertThat(one.leases.renew()).isFalse();
        assertThat(two.reread(left.id()).status()).isEqualTo(new Lost(RUNNING));
        assertRefused(ErrorCode.HOST_FENCED, () -> one.create(Map.of()));
        assertRefused(ErrorCode.HOST_FENCED, () -> new StoredSnapshotTable(one.catalog).publish("any", "contents"));
        two.commit(two.reread(taken.id()), Transition.START, RUNNING);

        one.leases.rejoin();
        assertThat(one.leases.renew()).isTrue();
        assertThat(one.sandboxes.withMachine())
                .singleElement()
                .matches(row -> row.id().equals(left.id()) && row.status().equals(RUNNING));
        assertRefused(ErrorCode.SANDBOX_MOVED, () -> one.commit(taken, Transition.PAUSE, new Paused("machine")));
        var conditional =
                StatusChange.of(taken, Transition.PAUSE, new Paused("machine")).onlyIf(_ -> true);
        assertRefused(
                ErrorCode.SANDBOX_MOVED,
                () -> new SandboxStatusWriter(one.catalog, new SandboxChanges()).commit(conditional));
        var stale = new CheckpointRow(
                DEFAULT,
                Ids.next(),
                taken.id(),
                taken.id(),
                null,
                "full",
                "request",
                CheckpointRow.Retention.INDEPENDENT,
                null,
                Map.of(),
                "snapshot",
                taken.spec(),
                Instant.now());
        assertRefused(ErrorCode.SANDBOX_MOVED, () -> new CheckpointTable(one.catalog).append(stale, taken));
        assertThat(postgres.sql("SELECT id FROM checkpoints")).isEmpty();
    }

    @Test
    void anExpiryOnOneHostWaitsForARenewalOnAnotherAndSeesIt() {
        String id = one.create(Map.of()).id();
        var renewing = new SandboxUpdates(two.catalog, new SandboxChanges());
        var expiring = new SandboxUpdates(one.catalog, new SandboxChanges());
        renewing.setOptions(DEFAULT, id, row -> SandboxUpdates.Options.of(row).withExpiry(Instant.EPOCH));
        var expiry = new CompletableFuture<Optional<SandboxUpdates.Deleted>>();

        renewing.setOptions(DEFAULT, id, row -> {
            var _ = expiry.completeAsync(
                    () -> expiring.deleteIf(DEFAULT, id, now -> now.expiresAt() != null, Set.of()),
                    Thread::startVirtualThread);
            Deadlines.eventually()
                    .until(() -> expiry.isDone()
                            || !postgres.sql("SELECT pid FROM pg_locks WHERE NOT granted")
                                    .isEmpty());
            return SandboxUpdates.Options.of(row).withExpiry(null);
        });

        assertThat(expiry.join()).isEmpty();
        assertThat(one.reread(id).expiresAt()).isNull();
    }

    @Test
    void aCheckpointThatAnotherHostHasKeptSurvivesRetentionAndItsSandbox() {
        SandboxRow sandbox = one.create(Map.of());
        var checkpoints = new CheckpointTable(one.catalog);
        List<String> ids = Stream.generate(Ids::next).limit(4).toList();
        for (String id : ids) {
            var rolling = new CheckpointRow(
                    DEFAULT,
                    id,
                    sandbox.id(),
                    sandbox.id(),
                    null,
                    "full",
                    "rolling",
                    CheckpointRow.Retention.WITH_SANDBOX,
                    null,
                    Map.of(),
                    "snapshot of " + id,
                    sandbox.spec(),
                    Instant.now());
            checkpoints.append(rolling, sandbox);
        }
        var updates = new SandboxUpdates(one.catalog, new SandboxChanges());
        new CheckpointTable(two.catalog).keep(DEFAULT, ids.get(2));

        checkpoints.deleteUnderPolicy(ids.get(0), sandbox);
        checkpoints.deleteUnderPolicy(ids.get(2), sandbox);
        updates.setOptions(
                DEFAULT, sandbox.id(), row -> SandboxUpdates.Options.of(row).withPolicy("{}"));
        checkpoints.deleteUnderPolicy(ids.get(1), sandbox);
        var deleted = updates.deleteIf(DEFAULT, sandbox.id(), _ -> true, Set.of(CheckpointRow.Retention.WITH_SANDBOX));

        assertThat(deleted.orElseThrow().checkpointSnapshots())
                .containsExactlyInAnyOrder("snapshot of " + ids.get(1), "snapshot of " + ids.get(3));
        assertThat(checkpoints.ofOrigin(DEFAULT, sandbox.id(), "rolling"))
                .singleElement()
                .matches(row -> row.id().equals(ids.get(2)) && row.parent() == null);
    }

    @Test
    void aHostsDigestShowsAPolicyOrADeleteFromAnotherHostButNoRenewal() {
        var other = new SandboxUpdates(two.catalog, new SandboxChanges());
        String empty = one.sandboxes.digestOfOwnMachines();
        String id = one.create(Map.of()).id();
        String created = one.sandboxes.digestOfOwnMachines();

        other.setOptions(
                DEFAULT,
                id,
                row -> SandboxUpdates.Options.of(row).withExpiry(Instant.now().plusSeconds(3600)));
        assertThat(one.sandboxes.digestOfOwnMachines()).isEqualTo(created);
        other.setOptions(DEFAULT, id, row -> SandboxUpdates.Options.of(row).withPolicy("{}"));
        assertThat(one.sandboxes.digestOfOwnMachines()).isNotIn(empty, created);
        assertThat(one.sandboxes.withPolicyAmong(List.of(id, "absent"))).hasSize(1);
        other.deleteIf(DEFAULT, id, _ -> true, Set.of());
        assertThat(one.sandboxes.digestOfOwnMachines()).isEqualTo(empty).isNotEqualTo(created);
    }

    @Test
    void aStoredSandboxOutlivesItsHostAndOnlyOneOtherResumesIt() {
        var stored = new StoredSnapshotTable(one.catalog);
        SandboxRow row = one.create(Map.of());
        one.commit(row, Transition.SUSPEND, new Suspended("snapshot"));
        stored.announce("snapshot", DEFAULT, null, null);
        stored.publish("snapshot", "contents");
        giveUpOne();

        SandboxRow suspended = two.reread(row.id());
        assertThat(suspended.status()).isEqualTo(new Suspended("snapshot"));
        two.commit(suspended, Transition.START, RUNNING);
        one.leases.rejoin();
        assertRefused(ErrorCode.SANDBOX_MOVED, () -> one.commit(suspended, Transition.START, RUNNING));
        assertThat(one.reread(row.id()).ownership())
                .matches(tenure -> tenure.host().equals("two") && "snapshot".equals(tenure.resumedFrom()));
    }

    @Test
    void aResumeKeepsTheNameOfASnapshotThatIsBeingMended() {
        var stored = new StoredSnapshotTable(one.catalog);
        SandboxRow row = one.create(Map.of());
        one.commit(row, Transition.SUSPEND, new Suspended("snapshot"));
        stored.announce("snapshot", DEFAULT, null, null);
        stored.publish("snapshot", "contents");
        postgres.sql("UPDATE stored_snapshots SET stored = false");

        one.commit(one.reread(row.id()), Transition.START, RUNNING);

        assertThat(one.reread(row.id()).ownership().resumedFrom()).isEqualTo("snapshot");
    }

    @Test
    void aStartCanWaitForPostgres() {
        postgres.stop();
        CompletableFuture<Void> waiting;
        try {
            waiting = CompletableFuture.runAsync(() -> DatabaseCheck.requireUsable(url, Deadlines.STEP));
            assertRefused(ErrorCode.CATALOG_UNAVAILABLE, () -> DatabaseCheck.requireUsable(url, Duration.ofSeconds(1)));
            assertThat(waiting).isNotDone();
        } finally {
            postgres.restart();
        }
        assertThat(waiting).succeedsWithin(Deadlines.STEP);
    }

    @Test
    void aSecondServerWithTheSameIdEndsTheFirstsLease() {
        try (LeaseTable twin = new Member("one").leases) {
            assertThat(twin.renew()).isTrue();
            assertThat(one.leases.renew()).isFalse();
            assertRefused(ErrorCode.HOST_FENCED, one.leases::rejoin);
        }
    }

    @Test
    void aLockLastsUntilItsHostIsLost() {
        assertThat(new LockTable(one.catalog).tryAcquire("job")).isTrue();
        assertThat(new LockTable(two.catalog).tryAcquire("job")).isFalse();
        var limit = new WaitLimit(Duration.ZERO, ErrorCode.TIMED_OUT, "try later");
        assertRefused(ErrorCode.TIMED_OUT, () -> new LockTable(two.catalog).acquire("job", limit, "a job", () -> true));
        giveUpOne();
        assertThat(new LockTable(two.catalog).tryAcquire("job")).isTrue();
    }

    @Test
    void quotasHoldAcrossHosts() {
        postgres.sql("UPDATE tenants SET quotas = '{\"memoryMib\": 1024, \"sandboxes\": null}'");
        one.create(Map.of());
        two.create(Map.of());
        assertRefused(ErrorCode.QUOTA_EXCEEDED, () -> one.create(Map.of()));

        var hour = Duration.ofHours(1);
        assertThat(new TenantTable(one.catalog, one.changes).spendCreates(DEFAULT, hour, hour))
                .isZero();
        assertThat(new TenantTable(two.catalog, two.changes).spendCreates(DEFAULT, hour, hour))
                .isPositive();
    }

    @Test
    void aResizeCountsAgainstTheQuotaOnEveryHostAndARefusedOneLeavesNothing() {
        postgres.sql("UPDATE tenants SET quotas = '{\"cpus\": 3, \"memoryMib\": 1536}'");
        String id = one.create(Map.of()).id();
        two.create(Map.of());
        var rebooted = new Running("next", "was rebooted");

        one.resize(id, RUNNING, 1, 512, 2048);
        assertRefused(ErrorCode.QUOTA_EXCEEDED, () -> one.resize(id, rebooted, 1, 1025, 2048));
        assertRefused(ErrorCode.QUOTA_EXCEEDED, () -> one.resize(id, rebooted, 3, 512, 2048));
        assertThat(two.reread(id).spec()).isEqualTo(new SandboxSpec("base", 1, 512, 2048, Map.of(), "{}"));
        one.resize(id, rebooted, 2, 1024, 2048);
        new SandboxStatusWriter(one.catalog, new SandboxChanges()).report(id, "next", "start_failed", "it failed");

        assertThat(two.reread(id).spec()).isEqualTo(new SandboxSpec("base", 2, 1024, 2048, Map.of(), "{}"));
        assertThat(two.reread(id).status()).isEqualTo(new Running("next", "was rebooted; it failed"));
        assertRefused(ErrorCode.QUOTA_EXCEEDED, () -> two.create(Map.of()));
        assertThat(postgres.sql("SELECT kind FROM events WHERE sandbox = '%s' ORDER BY number".formatted(id)))
                .containsExactly("created", "resized", "running", "resized", "start_failed");
    }

    @Test
    void anotherHostTakesInAChange() {
        var seen = new ArrayList<String>();
        var secrets = new SecretTable(two.catalog, two.changes);
        two.changes.subscribe(
                ChangeNotifier.Topic.SECRETS,
                () -> seen.addAll(secrets.find(DEFAULT, Set.of("token")).keySet()));
        try (var listener = new ChangeListener(url, two.catalog, two.changes)) {
            listener.listen();
            new SecretTable(one.catalog, one.changes)
                    .put(
                            new SecretTable.Row(
                                    DEFAULT,
                                    "token",
                                    "id",
                                    "{}",
                                    "placeholder",
                                    "sealed",
                                    1,
                                    Map.of(),
                                    Instant.now(),
                                    Instant.now()),
                            false);
            Deadlines.eventually().untilAsserted(() -> {
                listener.listen();
                assertThat(seen).contains("token");
            });
        }
        assertThat(postgres.sql("SELECT hosts.revision = fleet.revision FROM hosts, fleet WHERE hosts.id = 'two'"))
                .containsExactly("t");
    }

    @Test
    void secretsGetNoIdsOfTheirOwnWhileAHostRunsTheReleaseBefore() {
        assertThat(newSecretIds()).doesNotContain(SecretTable.INITIAL_ID);

        // That release joins with a new epoch, and writes no table that it doesn't know.
        postgres.sql("UPDATE hosts SET epoch = epoch + 1 WHERE id = 'one'");
        assertThat(newSecretIds()).as("after it has gone back").containsOnly(SecretTable.INITIAL_ID);
        postgres.sql("DELETE FROM hosts_with_secret_ids WHERE host = 'one'");
        assertThat(newSecretIds()).as("before its upgrade").containsOnly(SecretTable.INITIAL_ID);

        giveUpOne();
        assertThat(newSecretIds()).as("while it is lost").doesNotContain(SecretTable.INITIAL_ID);
        one.leases.rejoin();
        assertThat(newSecretIds()).as("after its upgrade").doesNotContain(SecretTable.INITIAL_ID);
    }

    /** The ids that the second host gives to a new secret and to a reserved name. */
    private List<String> newSecretIds() {
        var secrets = new SecretTable(two.catalog, two.changes);
        Instant now = Instant.now();
        secrets.put(
                new SecretTable.Row(DEFAULT, "made", "id", "{}", "placeholder", "sealed", 1, Map.of(), now, now),
                false);
        var ids = new ArrayList<>(secrets.reserveIds(DEFAULT, Set.of("awaited")).values());
        ids.add(secrets.find(DEFAULT, Set.of("made")).get("made").row().id());
        List.of("made", "awaited").forEach(name -> secrets.delete(DEFAULT, name));
        return ids;
    }

    @Test
    void hostsThatWriteToOneEgressLogNumberItsLinesInTurn() {
        Stream.of(one, two)
                .map(member -> CompletableFuture.runAsync(
                        () -> {
                            var batch = new EgressLogTable.NewBatch(DEFAULT, "build", 2, "[]");
                            for (int i = 0; i < 50; i++) {
                                new EgressLogTable(member.catalog).append(List.of(batch), 100);
                            }
                        },
                        Thread::startVirtualThread))
                .toList()
                .forEach(CompletableFuture::join);

        assertThat(new EgressLogTable(one.catalog).after(DEFAULT, "build", 0))
                .extracting(EgressLogTable.Batch::last)
                .isEqualTo(
                        LongStream.rangeClosed(51, 100).map(i -> 2 * i).boxed().toList());
    }

    @Test
    void onlyHostsThatSuitAreDrawn() {
        var candidates = new PlacementCandidates(one.catalog);
        one.hosts.report(new HostRow.Capacity(8192, 1000, true), Map.of("base", 0));
        two.hosts.report(new HostRow.Capacity(1024, 1000, true), Map.of("base", 1, "other", 0));
        assertThat(candidates.any(SMALL)).as("before they serve").isEmpty();
        // So that they count as responsive however slow the test is.
        postgres.sql("UPDATE hosts SET serving = true, renewed_at = now() + lease");

        assertThat(candidates.withWarm("base", SMALL)).extracting(HostRow::id).containsExactly("two");
        assertThat(candidates.withTemplate("other", SMALL))
                .extracting(HostRow::id)
                .containsExactly("two");
        assertThat(candidates.withTemplate("base", SMALL)).hasSize(2);
        assertThat(candidates.any(new PlacementCandidates.Requirements(1, 2048)))
                .extracting(HostRow::id)
                .containsExactly("one");
        assertThat(candidates.any(new PlacementCandidates.Requirements(1, 512, "cpu of two", null)))
                .extracting(HostRow::id)
                .containsExactly("two");
        assertThat(candidates.any(new PlacementCandidates.Requirements(4, 512))).isEmpty();
        postgres.sql("UPDATE hosts SET draining = true WHERE id = 'two'");
        assertThat(candidates.any(SMALL)).extracting(HostRow::id).containsExactly("one");
        assertThat(candidates.builder(DEFAULT)).map(HostRow::id).contains("one");
    }

    @Test
    void memoryGoesOnlyToHostsWithItsCpuFeaturesOrFromBeforeThoseWereReported() {
        var stored = new StoredSnapshotTable(one.catalog);
        stored.announce("snapshot", DEFAULT, null, "two avx");
        var need = new PlacementCandidates.Requirements(
                1, 512, null, stored.find("snapshot").orElseThrow().cpuFeatures());
        var candidates = new PlacementCandidates(one.catalog);
        postgres.sql("UPDATE hosts SET serving = true, renewed_at = now() + lease, has_room = true, free_mib = 8192");

        assertThat(candidates.any(need)).extracting(HostRow::id).containsExactly("two");
        assertThat(need.canRestoreOn(one.hosts.find("one").orElseThrow().facts()))
                .isFalse();
        assertThat(need.canRestoreOn(one.hosts.find("two").orElseThrow().facts()))
                .isTrue();

        postgres.sql("DELETE FROM host_cpus WHERE host = 'one'");
        assertThat(candidates.any(need)).hasSize(2).allMatch(host -> need.canRestoreOn(host.facts()));
    }

    @Test
    void longLabelsAndNulAreKept() {
        String value = Stream.generate(Ids::next).limit(200).collect(Collectors.joining());
        SandboxRow row = one.create(Map.of("long", value));
        one.commit(row, Transition.FAIL, new Failed("machine", "a\0b"));
        var filter = new SandboxTable.Filter(
                Map.of("long", value), List.of(), Optional.empty(), Optional.empty(), Optional.empty(), false);
        assertThat(two.sandboxes.list(DEFAULT, filter, "", 10))
                .singleElement()
                .extracting(found -> found.status().failure())
                .isEqualTo("a\uFFFDb");
    }

    @Test
    void hostsAddToOneRecordOfUsageAndALostHostsSandboxesStopCounting() {
        Instant from = Instant.now().minusMillis(1);
        SandboxRow row = one.create(Map.of("customer", "a"));
        var usage = new UsageTable(two.catalog);
        var traffic = List.of(new UsageTable.Traffic(DEFAULT, row.id(), 3L << 30, 1));
        Instant now = Instant.now();
        new UsageTable(one.catalog).addTraffic(traffic, now);
        usage.addTraffic(traffic, now);
        new UsageTable(one.catalog).setStoredMib(DEFAULT, 5, now);
        usage.setStoredMib(DEFAULT, 7, now);
        assertThat(usage.storedMib()).isEqualTo(Map.of(DEFAULT, 7L));
        new UsageSpans(one.catalog).beat(now);
        assertThat(new UsageSpans(one.catalog).outOfStep()).doesNotContain(row.id());
        var _ = two.catalog.transact(connection -> {
            SandboxStatusWriter.markLost(connection, "one");
            return true;
        });

        List<UsageTable.Row> records = usage.collect(
                Optional.of(DEFAULT),
                from,
                Instant.now().plusSeconds(1),
                true,
                ArrayList<UsageTable.Row>::new,
                List::add);
        assertThat(records)
                .filteredOn(each -> each.sandbox().equals(row.id()))
                .map(each -> "%s %d vCPU, %d bytes, %s"
                        .formatted(
                                each.labels(),
                                each.cpus(),
                                each.sentBytes(),
                                each.endedAt() == UsageTable.OPEN ? "open" : "ended"))
                .containsExactlyInAnyOrder(
                        "{customer=a} 1 vCPU, 0 bytes, ended",
                        "{customer=a} 0 vCPU, 6442450944 bytes, ended",
                        "{customer=a} 0 vCPU, 0 bytes, open");

        var history = new HistoryTable(two.catalog);
        assertThat(history.growth(from, Instant.now().plusSeconds(1)))
                .contains(new HistoryTable.Growth(DEFAULT, row.id(), 2));
        history.trimSandbox(row.id(), 1);
        assertThat(history.list(row.id(), List.of(HistoryTable.EVENT), "", 10, false))
                .map(line -> line.cause().type())
                .containsExactly("lease");
    }

    @Test
    void anOutageIsNamedAndPasses() {
        postgres.stop();
        try {
            assertRefused(ErrorCode.CATALOG_UNAVAILABLE, () -> one.create(Map.of()));
        } finally {
            postgres.restart();
        }
        SandboxRow row = one.create(Map.of());
        assertThat(two.sandboxes.ids()).containsExactly(row.id());
        assertThat(one.leases.renew()).isTrue();
    }

    @Test
    void aMoveCopiesEveryTableOfASingleHost() throws IOException {
        var migrations = new StringBuilder();
        try (var files = Files.newDirectoryStream(Path.of("src/main/resources/catalog"), "*.sql")) {
            for (Path file : files) {
                migrations.append(Files.readString(file));
            }
        }
        List<String> tables = Pattern.compile("CREATE TABLE (\\w+)")
                .matcher(migrations)
                .results()
                .map(found -> found.group(1))
                .toList();
        assertThat(CatalogTransfer.TABLES).containsExactlyInAnyOrderElementsOf(tables);
    }
}
