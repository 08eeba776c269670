package dev.firepit.volume.nfs;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firepit.base.host.ErrnoException;
import dev.firepit.base.host.HostFiles;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** All that the server knows of one VM: its mounts, its open files, and whether it may ask for locks back. */
final class NfsClient implements AutoCloseable {
    private final NfsService service;
    private final String sandboxId;
    private final long sandbox;
    private final OpenFiles openFiles;
    private volatile Map<Long, NfsExport> exports = Map.of();
    private volatile boolean mayReclaimLocks;
    private boolean closed;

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

    Optional<NfsExport> export(String name) {
        return exports.values().stream()
                .filter(export -> export.source().exportName().equals(name))
                .findFirst();
    }

    synchronized void add(ExportSource source) throws IOException {
        if (!closed && export(source.exportName()).isEmpty()) {
            NfsExport export = service.open(source, sandboxId);
            var more = new HashMap<>(exports);
            more.put(export.key(), export);
            exports = Map.copyOf(more);
        }
    }

    /** Removes every other mount, and closes the files that the guest has open in it. */
    synchronized void retain(Set<String> names) {
        var kept = new HashMap<>(exports);
        List<NfsExport> removed = exports.values().stream()
                .filter(export -> !names.contains(export.source().exportName()))
                .toList();
        kept.values().removeAll(removed);
        exports = Map.copyOf(kept);
        removed.forEach(service::close);
        openFiles.closeIf(state -> state.export.isClosed());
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
    public synchronized void close() {
        closed = true;
        retain(Set.of());
    }
}
