package dev.firepit.backup;

import static dev.firepit.error.ErrorCode.NOT_READY;

import dev.firepit.error.FirepitException;
import dev.firepit.host.DataFolder;
import dev.firepit.host.Descriptor;
import dev.firepit.host.HostCommand;
import dev.firepit.host.HostFiles;
import dev.firepit.host.Store;
import dev.firepit.host.Systemd;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * The store, through a mount that only this process holds. So a server can start and stop meanwhile, mounting and
 * unmounting as it does, and the mount goes with the process however that ends.
 */
final class StoreMount implements AutoCloseable {
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final Descriptor root;

    private StoreMount(Descriptor root) {
        this.root = root;
    }

    /** Needs the backup's lock. */
    static StoreMount open(DataFolder data) throws IOException {
        if (!Files.exists(data.loopFile())) {
            return new StoreMount(Descriptor.openForReading(data.store()));
        }
        if (Systemd.serves(data)) {
            // systemd takes no lock of ours, so it must be the one to attach the loop device.
            HostCommand.runSlow("systemctl", "start", "var-lib-firepit-store.mount");
        }
        // mount reuses the file's loop device, but two mounts at once could each make one, and that would ruin btrfs.
        for (long start = System.nanoTime(); !Store.isAttached(data); ) {
            Optional<DataFolder.Lock> noServer = data.tryLock();
            if (noServer.isPresent()) {
                try (var _ = noServer.get()) {
                    return mount(data);
                }
            }
            if (System.nanoTime() - start > PATIENCE.toNanos()) {
                throw new FirepitException(
                        NOT_READY, "a server is still setting up %s; try again later".formatted(data.root()));
            }
            LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
        }
        return mount(data);
    }

    private static StoreMount mount(DataFolder data) throws IOException {
        Path point = data.backupMountPoint();
        HostFiles.deleteMountPoint(point);
        HostFiles.makePrivateFolder(point);
        try {
            Store.mount(data, point);
            return new StoreMount(Descriptor.openForReading(point));
        } finally {
            HostFiles.deleteMountPoint(point);
        }
    }

    Path path() throws IOException {
        return root.path();
    }

    @Override
    public void close() {
        root.close();
    }
}
