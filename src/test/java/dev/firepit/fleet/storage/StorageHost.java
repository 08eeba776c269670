package dev.firepit.fleet.storage;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.LeaseTable;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Ids;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.egress.secret.CertificateAuthority;
import dev.firepit.vm.snapshot.ArtifactStore;
import dev.firepit.vm.snapshot.MemoryPatch;
import dev.firepit.vm.snapshot.Platform;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.snapshot.SnapshotDraft;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.vm.vmm.VmSize;
import io.agroal.api.AgroalDataSource;
import java.io.IOException;
import java.lang.reflect.Constructor;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;

/** One host's storage services on their own btrfs store, with no server and no VM. Its snapshots hold random bytes. */
final class StorageHost implements AutoCloseable {
    static final int MIB = 1 << 20;
    static final VmSize SIZE = new VmSize(1, 4096, 10 * 1024);

    private final Map<Class<?>, Object> services = new HashMap<>();
    private final Undo closing = new Undo();

    StorageHost(String name, Settings settings, AgroalDataSource pool, Flyway flyway) {
        var url = DatabaseUrl.of(settings).orElseThrow();
        var catalog = Catalog.shared(pool, flyway, url, name);
        services.putAll(Map.of(
                Settings.class,
                settings,
                Catalog.class,
                catalog,
                Lease.class,
                new Lease(false),
                Store.class,
                Store.open(settings)));
        closing.add(() -> Store.unmount(DataFolder.of(settings)));
        closing.add(new LeaseTable(url, catalog, service(ChangeNotifier.class), Duration.ofHours(1)), LeaseTable::close)
                .join(new HostRow.Facts(name, "192.0.2.1", 1, "1", "cpu", null, 2, 4096, 8192), "digest");
        service(CertificateAuthority.class);
        service(SnapshotStore.class).setSource(service(SnapshotFetcher.class));
        closing.add(service(BucketStorage.class), BucketStorage::close);
    }

    /** Returns the service of this type, constructing it and its dependencies as the server's injection would. */
    <T> T service(Class<T> type) {
        if (!services.containsKey(type)) {
            Constructor<?> constructor = type.getDeclaredConstructors()[0];
            constructor.setAccessible(true);
            try {
                services.put(
                        type,
                        constructor.newInstance(Stream.of(constructor.getParameterTypes())
                                .map(this::service)
                                .toArray()));
            } catch (ReflectiveOperationException e) {
                throw new IllegalStateException(e);
            }
        }
        return type.cast(services.get(type));
    }

    static byte[] noise(int seed, int length) {
        var bytes = new byte[length];
        new Random(seed).nextBytes(bytes);
        return bytes;
    }

    private Path scratch() {
        return service(Store.class).folder("scratch").resolve(Ids.next());
    }

    private static Path write(Path file, long length, Map<Long, byte[]> ranges) throws IOException {
        HostFiles.setLength(file, length);
        try (var channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            for (var range : ranges.entrySet()) {
                HostFiles.writeFully(channel, ByteBuffer.wrap(range.getValue()), range.getKey());
            }
        }
        return file;
    }

    /** A snapshot with no ancestor. */
    Snapshot boot(Map<Long, byte[]> memory, Map<Long, byte[]> disk) throws IOException {
        String kernel = service(ArtifactStore.class).put(Files.write(scratch(), noise(0, 300_001)));
        var platform = new Platform("qemu", "cpu", null, kernel, kernel, kernel, Map.of());
        return commit(
                List.of(),
                platform,
                write(scratch(), SIZE.memoryBytes(), Map.of()),
                memory,
                write(scratch(), SIZE.diskBytes(), disk));
    }

    Snapshot capture(Snapshot parent, Map<Long, byte[]> memory, Map<Long, byte[]> disk) throws IOException {
        return capture(parent, memory, disk, SIZE.diskBytes());
    }

    Snapshot capture(Snapshot parent, Map<Long, byte[]> memory, Map<Long, byte[]> disk, long diskBytes)
            throws IOException {
        Path drive = scratch();
        HostFiles.reflink(parent.disk(), drive);
        return commit(
                parent.lineage(), parent.manifest().platform(), parent.memory(), memory, write(drive, diskBytes, disk));
    }

    private Snapshot commit(
            List<String> ancestors, Platform platform, Path previous, Map<Long, byte[]> memory, Path disk)
            throws IOException {
        try (SnapshotDraft draft = service(SnapshotStore.class).draft()) {
            draft.addDisk(disk, false);
            draft.beginMemory(previous, List.of());
            draft.finishMemory(
                    previous,
                    MemoryPatch.ofSparse(write(scratch(), SIZE.memoryBytes(), memory)),
                    Ids.next().getBytes(UTF_8),
                    0444,
                    true);
            return draft.commit(ancestors, SIZE.holding(disk), platform, true);
        }
    }

    Snapshot open(Snapshot snapshot) {
        return service(SnapshotStore.class).open(snapshot.id());
    }

    boolean has(Snapshot snapshot) {
        return service(SnapshotStore.class).has(snapshot.id());
    }

    void store(Snapshot snapshot, TenantId tenant) {
        service(BucketStorage.class).store(snapshot.id(), tenant);
    }

    /** The bytes that it has {@code sent} or {@code fetched}. */
    long bytes(String direction) {
        return service(Meters.class)
                .scrape()
                .lines()
                .filter(line -> line.startsWith("firepit_bucket_%s_bytes_total ".formatted(direction)))
                .mapToLong(line -> (long) Double.parseDouble(line.substring(line.indexOf(' '))))
                .sum();
    }

    @Override
    public void close() {
        closing.close();
    }
}
