package dev.firepit.volume.nfs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.HostFiles;
import dev.firepit.volume.PlatformThread;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** All that the server knows of one VM: its mounts, its open files, and whether it may ask for locks back. */
final class NfsClient implements AutoCloseable {
    private final NfsService service;
    private final String sandboxId;
    private final long sandbox;
    private final OpenFiles openFiles;

    /** The key of each mount by its name. Those that can't be served are missing from {@link #exports}. */
    private final Map<String, Long> granted = new ConcurrentHashMap<>();

    private volatile Map<Long, NfsExport> exports = Map.of();
    private volatile boolean mayReclaimLocks;
    private volatile boolean closed;

    NfsClient(NfsService service, String sandbox, boolean mayReclaimLocks) {
        this.service = service;
        this.sandbox = HexFormat.fromHexDigitsToLong(HostFiles.sha256(sandbox.getBytes(UTF_8)), 0, 16);
        sandboxId = sandbox;
        this.mayReclaimLocks = mayReclaimLocks;
        openFiles = new OpenFiles(service.descriptors());
    }

    NfsService service() {
        return service;
    }

    /** Stands for the sandbox in a {@link LockHistory}. */
    long sandbox() {
        return sandbox;
    }

    OpenFiles openFiles() {
        return openFiles;
    }

    /** The reply that an earlier server of this sandbox gave to the request. */
    Optional<byte[]> findInJournals(RequestId request) throws ErrnoException {
        for (NfsExport export : exports.values()) {
            Optional<byte[]> reply = export.journal().find(request);
            if (reply.isPresent()) {
                return reply;
            }
        }
        return Optional.empty();
    }

    Optional<NfsExport> export(long key) {
        return Optional.ofNullable(exports.get(key));
    }

    /** The key of the mount that has this name, whether or not it can be served. */
    Optional<Long> keyOf(String name) {
        return Optional.ofNullable(granted.get(name));
    }

    /** Whether this is the top of a mount that the guest has, but whose folder couldn't be opened. */
    boolean isUnavailable(NfsHandle handle) {
        return handle.isTop() && !exports.containsKey(handle.export()) && granted.containsValue(handle.export());
    }

    /** No lock is held while the folder is opened, which may hang. */
    void add(ExportSource source) throws IOException {
        long key = HexFormat.fromHexDigitsToLong(source.exportName());
        granted.put(source.exportName(), key);
        if (!exports.containsKey(key)) {
            NfsExport export = service.open(source, sandboxId);
            if (!addIfStillWanted(export)) {
                service.close(export);
            }
        }
    }

    private synchronized boolean addIfStillWanted(NfsExport export) {
        if (closed || !granted.containsValue(export.key()) || exports.containsKey(export.key())) {
            return false;
        }
        var more = new HashMap<>(exports);
        more.put(export.key(), export);
        exports = Map.copyOf(more);
        return true;
    }

    /** Removes every other mount, and closes the files that the guest has open in it. */
    void retain(Set<String> names) {
        List<NfsExport> removed = removeAllBut(names);
        if (removed.stream().noneMatch(export -> export.source().isShared())) {
            closeAll(removed);
            return;
        }
        try {
            PlatformThread.runWithDeadline(() -> closeAll(removed));
        } catch (IOException e) {
            PeriodicJob.logFailure("ending a mount", FirepitException.couldNot("close a volume's files", e));
        }
    }

    private synchronized List<NfsExport> removeAllBut(Set<String> names) {
        granted.keySet().retainAll(names);
        var kept = new HashMap<>(exports);
        List<NfsExport> removed = exports.values().stream()
                .filter(export -> !names.contains(export.source().exportName()))
                .toList();
        kept.values().removeAll(removed);
        exports = Map.copyOf(kept);
        return removed;
    }

    private void closeAll(List<NfsExport> removed) {
        removed.forEach(service::close);
        if (!removed.isEmpty()) {
            openFiles.closeIf(state -> state.export.isClosed());
        }
    }

    void trustReclaims(Duration time) {
        exports.values().forEach(export -> export.trustReclaims(time));
    }

    boolean mayReclaimLocks() {
        return mayReclaimLocks;
    }

    /** Has other guests wait for new locks on these volumes until this one has its own back, or the time is up. */
    void expectReclaims(Duration time) {
        if (mayReclaimLocks) {
            exports.values().forEach(export -> export.expectReclaims(time));
        }
        // This is read again, since the guest may finish at any moment.
        if (!mayReclaimLocks) {
            exports.values().forEach(export -> export.expectReclaims(Duration.ZERO));
        }
    }

    void endReclaims() {
        mayReclaimLocks = false;
        expectReclaims(Duration.ZERO);
    }

    @Override
    public void close() {
        closed = true;
        closeAll(removeAllBut(Set.of()));
    }
}
