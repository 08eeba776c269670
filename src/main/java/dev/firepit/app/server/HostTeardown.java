package dev.firepit.app.server;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.Cgroups;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.store.Store;
import dev.firepit.vm.machine.MachineService;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/** Releases what a data folder holds on the host. Namespaces and their rules go with the processes in them. */
public final class HostTeardown {
    private static final Duration STOP_TIMEOUT = Duration.ofMinutes(2);

    private HostTeardown() {}

    /** Stops the server and every VM, and unmounts the store. */
    public static void run(DataFolder data, boolean purge) {
        for (DataFolder scratch : List.of(data.bench(), data.doctor())) {
            if (Files.exists(scratch.root())) {
                run(scratch, true);
            }
        }
        try (var _ = stopServer(data)) {
            endAll(data);
            if (purge) {
                data.purge();
            }
        }
    }

    /** Mounts the store if need be, since the VMs' records are in it. */
    public static boolean hasRunningVms(DataFolder data) {
        Store.mountIfPresent(data);
        return MachineService.anyRunning(data.store());
    }

    /** Ends every VM and deletes the data folder. A scratch server calls this as it stops. */
    static void wipe(DataFolder data) {
        endAll(data);
        data.purge();
    }

    private static void endAll(DataFolder data) {
        Store.mountIfPresent(data);
        MachineService.endAll(data.store());
        release(data);
        HostFiles.deleteEntry(data.serverAddress());
    }

    /** Unmounts the store unless a VM still runs. A server calls this as it stops. */
    static void releaseIfUnused(DataFolder data) {
        if (!MachineService.anyRunning(data.store())) {
            release(data);
        }
    }

    private static void release(DataFolder data) {
        Store.unmount(data);
        Cgroups.removeParentIfEmpty();
    }

    private static DataFolder.Lock stopServer(DataFolder data) {
        long start = System.nanoTime();
        boolean signalled = false;
        while (true) {
            Optional<DataFolder.Lock> lock = data.tryLock();
            if (lock.isPresent()) {
                return lock.get();
            }
            Optional<ProcessHandle> server = ServerAddress.read(data).map(ServerAddress::process);
            if (server.isPresent() && !signalled) {
                signalled = server.get().destroy();
            }
            if (System.nanoTime() - start > STOP_TIMEOUT.toNanos()) {
                if (server.isEmpty()) {
                    throw new FirepitException(
                            HOST_FAULT, "a server is still setting up %s; try again later".formatted(data.root()));
                }
                server.get().destroyForcibly();
            }
            LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
        }
    }
}
