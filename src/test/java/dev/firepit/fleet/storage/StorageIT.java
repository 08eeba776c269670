package dev.firepit.fleet.storage;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static dev.firepit.base.catalog.TenantId.EVERYONE;
import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.BUCKET_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.HOST_FENCED;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.fleet.storage.StorageHost.MIB;
import static dev.firepit.fleet.storage.StorageHost.noise;
import static dev.firepit.lab.Deadlines.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.ChunkTable;
import dev.firepit.base.catalog.fleet.StoredSnapshotTable;
import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.ByteRange;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.lab.LabCatalog;
import dev.firepit.lab.LabPostgres;
import dev.firepit.lab.LabS3;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotPins;
import io.agroal.api.AgroalDataSource;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Snapshots on their way to the bucket and back, on real PostgreSQL, S3 and btrfs, without VMs. */
@Tag("fleet")
@Tag("long")
class StorageIT {
    private static final long GIB = 1L << 30;
    private static final TenantId OTHER = new TenantId("other");
    private static LabPostgres postgres;
    private static LabS3 s3;
    private static Settings settings;
    private static AgroalDataSource pool;
    private static Flyway flyway;

    private final Undo closing = new Undo();
    private Path folder;
    private String prefix;
    private StorageHost one;
    private StorageHost two;

    @BeforeAll
    static void start(@TempDir Path keys) throws IOException, SQLException {
        postgres = LabPostgres.start();
        s3 = LabS3.start();
        Path key = Files.writeString(
                keys.resolve("master-key"), Base64.getEncoder().encodeToString(noise(0, 32)));
        settings = Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null"))
                .with("database-url", postgres.url())
                .with("s3.access-key-id", LabS3.ACCESS_KEY_ID)
                .with("s3.secret-access-key", LabS3.SECRET_ACCESS_KEY)
                .with("master-key-file", key.toString())
                .with("store.step-mib", "256")
                .with("store.floor-mib", "16")
                .with("fleet.lease-seconds", "5");
        DatabaseUrl url = LabCatalog.url(postgres);
        pool = LabCatalog.pool(url, 8);
        flyway = LabCatalog.migrate(url);
    }

    @BeforeEach
    void join(@TempDir Path scratch) {
        folder = scratch;
        prefix = Ids.next();
        one = host("one", UnaryOperator.identity());
        two = host("two", UnaryOperator.identity());
    }

    private StorageHost host(String name, UnaryOperator<Settings> change) {
        Settings own =
                settings.with("data-dir", folder.resolve(name).toString()).with("s3-url", s3.url() + "/" + prefix);
        return closing.add(new StorageHost(name, change.apply(own), pool, flyway), StorageHost::close);
    }

    @AfterEach
    void empty() {
        closing.close();
        postgres.sql(
                "TRUNCATE hosts, locks, template_snapshots, build_steps, stored_snapshots, chunks, discarded_chunks, unswept_tenants CASCADE;"
                        + " UPDATE fleet SET bucket_marked = false");
    }

    @AfterAll
    static void stop() {
        pool.close();
        s3.close();
        postgres.close();
    }

    private static Snapshot reference(Snapshot snapshot, TenantId tenant) {
        postgres.sql("INSERT INTO template_snapshots VALUES ('%s', '%2$s', '', 1, 1, 1, '%2$s', 0)"
                .formatted(tenant, snapshot.id()));
        return snapshot;
    }

    private static void unreference(Snapshot snapshot) {
        postgres.sql("DELETE FROM template_snapshots WHERE snapshot = '%s'".formatted(snapshot.id()));
    }

    private boolean isStored(Snapshot snapshot) {
        return !one.service(StoredSnapshotTable.class)
                .storedAmong(List.of(snapshot.id()))
                .isEmpty();
    }

    private List<String> keys(String scope) {
        return s3.keys().stream()
                .filter(key -> key.startsWith(prefix + "/chunks/" + scope))
                .toList();
    }

    private Snapshot template() throws IOException {
        return reference(
                one.boot(
                        Map.of(0L, noise(1, MIB), 3 * GIB, noise(2, 100_000)),
                        Map.of(4096L, noise(3, 2 * MIB), 9 * GIB, noise(4, 5))),
                EVERYONE);
    }

    private Snapshot child(Snapshot parent, int seed, TenantId tenant) throws IOException {
        return reference(
                one.capture(parent, Map.of(8192L, noise(seed, 200_000)), Map.of(GIB, noise(-seed, 300_000))), tenant);
    }

    private static void assertSame(Snapshot copy, Snapshot original) throws IOException {
        assertThat(HostFiles.list(copy.folder())).hasSameSizeAs(HostFiles.list(original.folder()));
        for (Path file : HostFiles.list(original.folder())) {
            Path other = copy.folder().resolve(file.getFileName());
            assertThat(Files.readAttributes(other, "unix:size,mode"))
                    .isEqualTo(Files.readAttributes(file, "unix:size,mode"));
            for (ByteRange range : Stream.concat(
                            HostFiles.dataRanges(file).stream(), HostFiles.dataRanges(other).stream())
                    .toList()) {
                assertThat(read(other, range).mismatch(read(file, range)))
                        .as("%s at %s", other, range)
                        .isEqualTo(-1);
            }
        }
    }

    private static ByteBuffer read(Path file, ByteRange range) throws IOException {
        try (var channel = FileChannel.open(file)) {
            var bytes = ByteBuffer.allocate((int) range.length());
            HostFiles.readFully(channel, bytes, range.offset());
            return bytes.flip();
        }
    }

    private static void assertRefused(ThrowingCallable step, ErrorCode code, String words) {
        assertThatThrownBy(step)
                .hasMessageContaining(words)
                .isInstanceOfSatisfying(
                        FirepitException.class, e -> assertThat(e.code()).isEqualTo(code));
    }

    /** Runs the collector through all of its stages, as if the grace period had passed after each. */
    private void collect() {
        for (int round = 0; round < 3; round++) {
            one.service(GarbageCollector.class).collect();
            postgres.sql("UPDATE stored_snapshots SET unnamed_at = unnamed_at - INTERVAL '1 hour';"
                    + " UPDATE discarded_chunks SET discarded_at = discarded_at - INTERVAL '1 hour'");
        }
    }

    @Test
    void aSnapshotComesBackOnAnotherHostWithItsHolesAndArtifacts() throws IOException {
        Snapshot template = template();
        one.store(template, EVERYONE);
        assertThat(one.bytes("sent")).isBetween(3L * MIB, 4L * MIB);

        Snapshot copy = two.open(template);
        assertSame(copy, template);
        assertThat(HostFiles.dataRanges(copy.disk())).isEqualTo(HostFiles.dataRanges(template.disk()));
        String kernel = template.manifest().platform().kernel();
        assertThat(HostFiles.sha256(two.service(ArtifactStore.class).path(kernel)))
                .isEqualTo(kernel);
    }

    @Test
    void onlyChangedChunksAreTransferredAndTheyPatchAReflink() throws IOException {
        var spread = new HashMap<Long, byte[]>();
        for (int i = 0; i < 40; i++) {
            spread.put(i * 100L * MIB, noise(i, MIB / 2));
        }
        Snapshot template = reference(one.boot(spread, Map.of(0L, noise(99, 20 * MIB))), EVERYONE);
        one.store(template, EVERYONE);
        two.open(template);
        long sent = one.bytes("sent");
        long fetched = two.bytes("fetched");

        var memory = Map.of(4096L, noise(100, 10 * MIB), 100L * MIB, new byte[MIB]);
        Snapshot child = reference(
                one.capture(template, memory, Map.of(0L, new byte[MIB], GIB + 4096, noise(101, 10 * MIB))), DEFAULT);
        one.store(child, DEFAULT);
        assertThat(one.bytes("sent") - sent).isBetween(20L * MIB, 21L * MIB);

        Snapshot copy = two.open(child);
        assertSame(copy, child);
        assertThat(two.bytes("fetched") - fetched).isLessThan(21L * MIB);
        assertThat(Store.exclusiveBytes(List.of(copy.folder())).getFirst()).isLessThan(21L * MIB);
        assertThat(HostFiles.dataRanges(copy.disk()).getFirst().offset()).isEqualTo(MIB);
        assertSame(two.open(template), template);
    }

    @Test
    void aGrownDiskIsSentAsADifferenceAndItsSmallerParentIsRebuiltFromIt() throws IOException {
        Snapshot template = template();
        one.store(template, EVERYONE);
        long sent = one.bytes("sent");
        Snapshot grown =
                reference(one.capture(template, Map.of(), Map.of(15 * GIB, noise(6, 300_000)), 20 * GIB), DEFAULT);
        one.store(grown, DEFAULT);

        assertThat(one.bytes("sent") - sent).isLessThan(700_000);
        assertSame(two.open(grown), grown);
        assertSame(two.open(template), template);
    }

    @Test
    void whatIsSharedWithAnAncestorIsNotEvenRead() throws IOException {
        Snapshot template = template();
        one.store(template, EVERYONE);
        // A chunk that was read and hashed would be looked up by name, and now not be found.
        postgres.sql("UPDATE chunks SET name = 'was ' || name");
        long sent = one.bytes("sent");

        one.store(child(template, 5, DEFAULT), DEFAULT);
        assertThat(one.bytes("sent") - sent).isLessThan(700_000);
    }

    @Test
    void tenantsShareOnlyWhatABuiltInTemplateHoldsAndNothingIsInTheClear() throws IOException {
        Snapshot template = template();
        one.store(child(template, 5, DEFAULT), DEFAULT);
        assertThat(isStored(template)).isTrue();
        Snapshot twin = child(template, 5, OTHER);
        one.store(twin, OTHER);

        assertThat(keys("other"))
                .hasSameSizeAs(keys("default"))
                .hasSizeLessThan(keys("public").size());
        assertThat(postgres.sql("SELECT name FROM chunks")).doesNotHaveDuplicates();
        // Noise doesn't compress, so gzip alone would leave it as it is.
        String secret = new String(noise(5, 32), ISO_8859_1);
        assertThat(keys("default")).noneMatch(key -> new String(s3.get(key), ISO_8859_1).contains(secret));
        assertSame(two.open(twin), twin);
    }

    @Test
    void aDamagedOrMissingChunkIsNamedAndThenSentAgain() throws IOException {
        Snapshot child = child(template(), 5, DEFAULT);
        one.store(child, DEFAULT);
        String key = keys("default").getFirst();
        byte[] object = s3.get(key);
        object[object.length / 2] ^= 1;
        s3.put(key, object);
        assertRefused(() -> two.open(child), SNAPSHOT_DAMAGED, key + " doesn't match its checksum");
        s3.delete(key);
        assertRefused(() -> two.open(child), SNAPSHOT_DAMAGED, key + " is missing");
        assertThat(two.has(child) || isStored(child)).isFalse();

        long sent = one.bytes("sent");
        one.service(BucketStorage.class).start();
        eventually().until(() -> isStored(child));
        assertThat(one.bytes("sent") - sent).isEqualTo(object.length);
        assertSame(two.open(child), child);
    }

    @Test
    void aSnapshotThatNoHostHasIsRepairedByUploadingItsAncestor() throws IOException {
        Snapshot template = template();
        Snapshot child = child(template, 5, DEFAULT);
        one.store(child, DEFAULT);
        assertThat(one.service(SnapshotPins.class).evict(child.id())).isTrue();
        postgres.sql("SELECT id FROM chunks WHERE tenant = '*'")
                .forEach(id -> one.service(ChunkTable.class).markDamaged(Long.parseLong(id)));
        collect();
        assertThat(isStored(child)).isFalse();

        one.store(template, EVERYONE);
        collect();
        assertThat(isStored(child)).isTrue();
    }

    @Test
    void uploadsResumeAfterAnOutageAndSkipBuildSteps() throws IOException {
        Snapshot template = template();
        Snapshot step = one.capture(template, Map.of(), Map.of());
        postgres.sql("INSERT INTO build_steps VALUES ('default', '', '%s', 0)".formatted(step.id()));
        one.store(template, EVERYONE);
        s3.stop();
        Snapshot child = child(template, 5, DEFAULT);
        try {
            one.service(BucketStorage.class).start();
            assertRefused(() -> one.store(child, DEFAULT), BUCKET_UNAVAILABLE, "doesn't answer");
            assertRefused(() -> two.open(template), BUCKET_UNAVAILABLE, "doesn't answer");
        } finally {
            s3.restart();
        }
        eventually().until(() -> isStored(child));
        assertRefused(() -> two.open(step), BUCKET_UNAVAILABLE, "neither on this host nor in the bucket");
    }

    @Test
    void aReaderWaitsOnlyForAHostThatIsThere() throws IOException {
        Snapshot template = template();
        one.service(SnapshotUploader.class).announce(template, EVERYONE);
        assertRefused(() -> two.open(template), BUCKET_UNAVAILABLE, "the host one, which has it, is away");

        postgres.sql("UPDATE hosts SET serving = true, renewed_at = now() + INTERVAL '1 hour'");
        one.service(BucketStorage.class).start();
        assertSame(two.open(template), template);
    }

    @Test
    void aLostHostPublishesNothing() throws IOException {
        Snapshot template = template();
        Predicate<String> loseTheHost = _ ->
                postgres.sql("UPDATE hosts SET lost = true WHERE id = 'one'").isEmpty();
        assertRefused(
                () -> one.service(SnapshotUploader.class).upload(template.id(), EVERYONE, loseTheHost),
                HOST_FENCED,
                "lost touch");
        assertThat(isStored(template)).isFalse();
    }

    @Test
    void collectionKeepsWhatIsUsedAndInTheEndLeavesNothing() throws IOException {
        Snapshot template = template();
        Snapshot first = child(template, 5, DEFAULT);
        Snapshot second = child(first, 6, DEFAULT);
        one.store(second, DEFAULT);
        int before = keys("").size();

        List.of(template, first).forEach(StorageIT::unreference);
        collect();
        assertThat(keys("")).hasSizeLessThan(before);
        assertSame(two.open(second), second);
        assertRefused(() -> two.open(first), SNAPSHOT_DAMAGED, "has been deleted");

        unreference(second);
        collect();
        assertThat(keys("")).isEmpty();
    }

    @Test
    void collectionAtAnyStepOfAnUploadTakesNothingThatItCountsOn() throws IOException {
        for (int step = 0; step < 3; step++) {
            Snapshot old = reference(one.boot(Map.of(0L, noise(step, MIB)), Map.of(0L, noise(9 + step, MIB))), DEFAULT);
            one.store(old, DEFAULT);
            Snapshot next = child(old, 20 + step, DEFAULT);
            var left = new AtomicInteger(3 * step);
            one.service(SnapshotUploader.class).upload(next.id(), DEFAULT, _ -> {
                if (left.getAndDecrement() == 0) {
                    unreference(old);
                    collect();
                }
                return true;
            });
            assertThat(isStored(old)).isFalse();
            assertSame(two.open(next), next);
        }
    }

    @Test
    void copiesAreEvictedOnceIdleOrUnreferencedButNotWhilePinnedOrUnstored() throws IOException {
        StorageHost brief = host("brief", own -> own.with("fleet.cache-seconds", "1"));
        Snapshot template = template();
        Snapshot child = child(template, 5, DEFAULT);
        one.store(child, DEFAULT);
        Snapshot unstored = reference(brief.capture(brief.open(template), Map.of(), Map.of()), DEFAULT);
        try (var pin = brief.service(SnapshotPins.class).pin(child.id())) {
            pin.open();
            eventually().until(() -> {
                brief.service(LocalSnapshotCache.class).evictUnused();
                return !brief.has(template);
            });
            assertThat(brief.service(SnapshotPins.class).evict(child.id())).isFalse();
            assertThat(brief.has(child) && brief.has(unstored)).isTrue();
        }
        assertSame(brief.open(template), template);

        unreference(child);
        one.service(LocalSnapshotCache.class).evictUnused();
        one.service(SnapshotPins.class).collect();
        assertThat(List.of(one.has(child), one.has(template))).containsExactly(false, true);
    }

    @Test
    void aShortStoreGivesUpItsCopiesSooner() throws IOException {
        StorageHost tight =
                host("tight", own -> own.with("store.max-mib", "256").with("store.floor-mib", "512"));
        Snapshot template = template();
        one.store(template, EVERYONE);
        tight.open(template);
        tight.service(BucketStorage.class).start();
        eventually().until(() -> !tight.has(template));
    }

    @Test
    void aHostWithTheWrongBucketOrCredentialsIsRefused() {
        one.service(BucketMarker.class).check();
        s3.put(prefix + "/theirs/fleet", "another".getBytes(UTF_8));
        record Mistake(String setting, String value, String words) {}
        for (var mistake : List.of(
                new Mistake("s3-url", s3.url() + "/elsewhere", "isn't this fleet's"),
                new Mistake("s3-url", s3.url() + "/" + prefix + "/theirs", "belongs to another fleet"),
                new Mistake("s3-url", s3.url() + "-absent", "NoSuchBucket"),
                new Mistake("s3.secret-access-key", "wrong", "SignatureDoesNotMatch"))) {
            StorageHost host = host(Ids.next(), own -> own.with(mistake.setting(), mistake.value()));
            assertRefused(host.service(BucketStorage.class)::start, BAD_SETTING, mistake.words());
        }
    }
}
