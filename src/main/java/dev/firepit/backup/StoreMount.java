package dev.firepit.backup;

import static dev.firepit.base.error.ErrorCode.NOT_READY;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.FileHandle;
import dev.firepit.base.host.HostFiles;
import dev.firepit.base.host.Subprocess;
import dev.firepit.base.host.Systemd;
import dev.firepit.base.store.Store;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Gives access to the store through a mount that only this process holds. A server can therefore start and stop during
 * a backup, and the mount disappears when this process ends, even if it is killed.
 */
final class StoreMount implements AutoCloseable {
    private static final Duration SERVER_SETUP_TIMEOUT = Duration.ofMinutes(2);

    private final FileHandle root;

    private StoreMount(FileHandle root) {
        this.root = root;
    }

    /** The caller must hold the backup lock. */
    static StoreMount open(DataFolder data) throws IOException {
        if (!Files.exists(data.loopFile())) {
            return new StoreMount(FileHandle.openForReading(data.store()));
        }
        if (Systemd.managesFolder(data)) {
            // systemd doesn't take Firepit's locks, so let it attach the loop device rather than race with it.
            Subprocess.runSlow("systemctl", "start", "var-lib-firepit-store.mount");
        }
        // mount reuses the file's loop device if there is one. But two concurrent mounts could each create their own,
        // which would corrupt the filesystem.
        for (long start = System.nanoTime(); !Store.isAttached(data); ) {
            Optional<DataFolder.Lock> noServer = data.tryLock();
            if (noServer.isPresent()) {
                try (var _ = noServer.get()) {
                    return mount(data);
                }
            }
            if (System.nanoTime() - start > SERVER_SETUP_TIMEOUT.toNanos()) {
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
            return new StoreMount(FileHandle.openForReading(point));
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
