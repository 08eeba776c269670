package dev.firepit.app.doctor;

import static dev.firepit.base.error.ErrorCode.HOST_FAULT;
import static java.util.Objects.requireNonNull;

import dev.firepit.app.client.ApiClient;
import dev.firepit.app.scratch.OriginServer;
import dev.firepit.app.server.HostTeardown;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostFiles;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The doctor's scratch folder, with its server and its origin. A step that timed out may still be running when this
 * is closed, so nothing starts afterwards.
 */
final class ScratchHost implements AutoCloseable {
    private static final int MAX_LOG_LINES = 100;

    private final DataFolder live;
    private final DataFolder folder;
    private final Undo cleanup = new Undo();
    private final Deque<String> log = new ArrayDeque<>();
    private boolean closed;
    private @Nullable OriginServer origin;
    private @Nullable ScratchProcess server;
    private @Nullable ApiClient api;

    ScratchHost(DataFolder live) {
        this.live = live;
        folder = live.doctor();
    }

    /** Takes the folder, after clearing away whatever an earlier run left in it. */
    synchronized void claim() {
        requireOpen();
        if (!Files.exists(live.root())) {
            cleanup.add(this::deleteLiveFolderIfEmpty);
        }
        if (!deleteUnlessInUse()) {
            throw inUse();
        }
        DataFolder.Lock lock = folder.tryLockForStarting().orElseThrow(this::inUse);
        cleanup.add(() -> {
            // The server deletes the lock's file with the folder, and another doctor may have begun since.
            lock.close();
            var _ = deleteUnlessInUse();
        });
        origin = cleanup.add(OriginServer.startFor(folder), OriginServer::close);
    }

    /** Returns once the server is ready. */
    void startServer() {
        ScratchProcess started;
        synchronized (this) {
            requireOpen();
            started = cleanup.add(new ScratchProcess(folder, origin().port(), this::addToLog), ScratchProcess::stop);
            server = started;
        }
        ApiClient client = started.connect();
        synchronized (this) {
            api = cleanup.add(client, ApiClient::close);
        }
    }

    synchronized void killServer() {
        requireNonNull(server).kill();
    }

    synchronized ApiClient api() {
        return requireNonNull(api);
    }

    synchronized OriginServer origin() {
        return requireNonNull(origin);
    }

    /** The latest lines that its servers printed. */
    List<String> log() {
        synchronized (log) {
            return List.copyOf(log);
        }
    }

    private void addToLog(String line) {
        synchronized (log) {
            log.addLast(line);
            if (log.size() > MAX_LOG_LINES) {
                log.removeFirst();
            }
        }
    }

    /** Returns false if another doctor has the folder. */
    private boolean deleteUnlessInUse() {
        if (!Files.exists(folder.root())) {
            return true;
        }
        var lock = folder.tryLockForStarting();
        if (lock.isEmpty()) {
            return false;
        }
        try (var _ = lock.get()) {
            HostTeardown.run(folder, true);
        }
        if (Files.exists(folder.root())) {
            throw new FirepitException(
                    HOST_FAULT, "%s holds files that aren't Firepit's; move them away".formatted(folder.root()));
        }
        return true;
    }

    private void deleteLiveFolderIfEmpty() {
        if (HostFiles.list(live.root()).isEmpty()) {
            HostFiles.deleteEntry(live.root());
        }
    }

    private FirepitException inUse() {
        return new FirepitException(
                HOST_FAULT, "another `doctor --full` is using %s; wait for it to end".formatted(folder.root()));
    }

    private void requireOpen() {
        if (closed) {
            throw new IllegalStateException("the check ended and deleted its scratch folder during this step");
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        cleanup.close();
    }
}
