package dev.firepit.app.server;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;
import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.DatabaseCheck;
import dev.firepit.base.catalog.DatabaseUrl;
import dev.firepit.base.catalog.maintenance.CatalogUpgrade;
import dev.firepit.base.catalog.maintenance.FolderFormat;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.Ids;
import dev.firepit.base.host.Systemd;
import dev.firepit.base.host.ThreadDump;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.ReservedSpaceFile;
import dev.firepit.base.store.Store;
import dev.firepit.fleet.cluster.HostIdentity;
import dev.firepit.fleet.storage.BucketStorage;
import dev.firepit.tenant.keys.OperatorKey;
import dev.firepit.vm.snapshot.SnapshotStore;
import dev.firepit.vm.vmm.Vmm;
import dev.firepit.vm.vmm.standin.StandInVmm;
import io.quarkus.runtime.Quarkus;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Locks the data folder and prepares the host, and only then starts Quarkus. A fault found this early is reported in one
 * sentence, without a stack trace. {@link ServerLifecycle} takes over once Quarkus is up.
 */
public final class Server {
    private Server() {}

    /** Serves until a signal comes or the job returns, and returns the exit status. */
    public static int run(Settings settings, Optional<Consumer<RunningServer>> job) {
        return run(settings, ServerMode.SERVING, job);
    }

    /** Serves with a stand-in in place of the host's VMM. */
    public static int runWithStandIn(Settings settings, StandInVmm.Options options) {
        System.err.println("firepit: the VMM is a STAND-IN, so no sandbox has a guest; this is only for benchmarks");
        return runQuarkus(
                prepareHost(settings, ServerMode.SERVING, Optional.empty(), real -> new StandInVmm(real, options)));
    }

    /** Serves for one job, and leaves nothing of the data folder behind. */
    public static int runScratch(Settings settings, Consumer<RunningServer> job) {
        return run(settings, ServerMode.SCRATCH, Optional.of(job));
    }

    /** Suspends the sandboxes that a stopped server left running, so that the next one resumes them. */
    public static int park() {
        HostSetup.requireRoot();
        return ParkSettings.load()
                .filter(settings -> HostTeardown.hasRunningVms(DataFolder.of(settings)))
                .map(settings -> run(settings, ServerMode.PARKING, Optional.empty()))
                .orElse(0);
    }

    /** Moves a stopped server's catalog into the database that the settings name. */
    public static int join(Settings settings) {
        // The API never opens.
        Settings offline = settings.with("listen", "127.0.0.1:0").with("api-key", Ids.next());
        return run(offline, ServerMode.JOINING, Optional.empty());
    }

    private static int run(Settings settings, ServerMode mode, Optional<Consumer<RunningServer>> job) {
        return runQuarkus(prepareHost(settings, mode, job, UnaryOperator.identity()));
    }

    private static PreparedHost prepareHost(
            Settings settings, ServerMode mode, Optional<Consumer<RunningServer>> job, UnaryOperator<Vmm> replaceVmm) {
        HostSetup.requireRoot();
        widenScheduler();
        ThreadDump.logAtSignal();
        var data = DataFolder.of(settings);
        FolderFormat.requireUsable(data);
        var listen = ListenAddress.of(settings);
        if (mode != ServerMode.PARKING && mode != ServerMode.JOINING) {
            HostChecks.unaskedEmulation(settings).ifPresent(fault -> {
                throw new FirepitException(BAD_SETTING, fault.text());
            });
        }
        DataFolder.Lock lock = data.tryLock().orElseThrow(() -> alreadyRunning(data, mode));
        listen.requireFree();
        new ReservedSpaceFile(data).dropIfFull();
        HostSetup setup = HostSetup.prepare(settings, line -> System.err.println("firepit: " + line))
                .withVmm(replaceVmm);
        Store store = Store.open(settings);
        if (new CatalogUpgrade(data).undoIfUnfinished()) {
            System.err.println("firepit: an upgrade never became ready, so the catalog is back as it was before");
        }
        chooseCatalog(settings, data, mode);
        return new PreparedHost(settings, lock, listen, setup, store, new OperatorKey(settings), mode, job);
    }

    private static int runQuarkus(PreparedHost host) {
        BeanProducers.handOver(host);

        System.setProperty("quarkus.http.host", host.listen().bindHost());
        System.setProperty("quarkus.http.port", String.valueOf(host.listen().port()));

        System.setProperty(
                "quarkus.log.console.json.enabled",
                String.valueOf(host.settings().telemetry().logJson()));
        if (Systemd.logsToJournal()) {
            // The journal adds its own timestamps.
            System.setProperty("quarkus.log.console.format", "%-5p %s%e%n");
        }
        var status = new AtomicInteger();
        var failure = new AtomicReference<@Nullable Throwable>();
        Quarkus.run(ServerLifecycle.class, (code, cause) -> {
            status.set(code);
            failure.set(cause);
        });
        if (failure.get() != null) {
            // Quarkus may have closed its log by now.
            throw new IllegalStateException("the server failed", failure.get());
        }
        return status.get();
    }

    private static void chooseCatalog(Settings settings, DataFolder data, ServerMode mode) {
        try (var undo = new Undo()) {
            undo.add(() -> HostTeardown.releaseIfUnused(data));
            Optional<DatabaseUrl> fleet = DatabaseUrl.of(settings);
            // Parking and joining leave the uploads to the next server, and may lack the bucket's settings.
            if (mode == ServerMode.SERVING) {
                BucketStorage.check(settings);
            }
            if (fleet.isPresent()) {
                // At boot, the network may not be up yet.
                DatabaseCheck.requireUsable(fleet.get(), Duration.ofSeconds(Systemd.supervises() ? 120 : 0));
                if (mode == ServerMode.JOINING) {
                    System.setProperty("quarkus.datasource.jdbc.url", Catalog.url(data.catalog()));
                } else {
                    HostIdentity.requireNoCatalog(data);
                }
                System.setProperty(
                        "quarkus.datasource.fleet.jdbc.url", fleet.get().jdbcUrl());
                System.setProperty("quarkus.datasource.fleet.jdbc.new-connection-sql", DatabaseUrl.SESSION_SETUP);
            } else {
                HostIdentity.requireNone(data);
                requireCatalog(data);
                System.setProperty("quarkus.datasource.jdbc.url", Catalog.url(data.catalog()));
            }
            undo.dismiss();
        }
    }

    /** Start-up reclaims whatever the catalog doesn't name, which for a new one would be everything. */
    private static void requireCatalog(DataFolder data) {
        if (Files.exists(data.catalog())) {
            return;
        }
        if (!HostFiles.list(data.store().resolve(SnapshotStore.FOLDER)).isEmpty()) {
            throw new FirepitException(
                    HOST_FAULT,
                    "%s is missing but the store holds data; put the catalog back, or start afresh with `%s`"
                            .formatted(data.catalog(), Hint.command("down --purge")));
        }
        try {
            FolderFormat.write(data);
            // SQLite would make it readable by all, and it holds sandboxes' variables.
            HostFiles.writeAtomically(data.catalog(), new byte[0]);
        } catch (IOException e) {
            throw FirepitException.couldNot("make " + data.catalog(), e);
        }
    }

    /** Call before the first virtual thread starts. An fsync or a reflink blocks its carrier, so spare ones are needed. */
    private static void widenScheduler() {
        System.setProperty("jdk.virtualThreadScheduler.parallelism", String.valueOf(Math.max(16, 2 * HostInfo.cpus())));
    }

    private static FirepitException alreadyRunning(DataFolder data, ServerMode mode) {
        if (mode == ServerMode.JOINING) {
            return new FirepitException(
                    HOST_FAULT,
                    ("a server is running for %s;" + " stop it first, as with `systemctl stop firepit`,"
                                    + " which leaves its sandboxes running")
                            .formatted(data.root()));
        }
        return new FirepitException(
                HOST_FAULT,
                "a server is already running for %s; use it, or stop it with `%s`"
                        .formatted(data.root(), Hint.command("down")));
    }
}
