package dev.firepit.fleet.cluster;

import static dev.firepit.base.error.ErrorCode.HOST_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.NOT_READY;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;
import static java.util.stream.Collectors.joining;

import dev.firepit.base.catalog.Catalog;
import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.fleet.HostRow;
import dev.firepit.base.catalog.fleet.HostTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.DataFolder;
import dev.firepit.base.host.HostMemory;
import dev.firepit.base.host.ServerAddress;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.store.Store;
import jakarta.inject.Singleton;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.Optional;

/** Lists, drains and removes hosts for the operator. A host that is in no fleet lists only itself. */
@Singleton
public final class HostService {
    /** A host and its load. {@code self} is true for the host that is answering the request. */
    public record Host(HostRow row, HostTable.Load load, boolean self) {}

    /** A host's real memory and disk, as opposed to what it promises to guests. */
    public record Usage(long totalMemoryMib, long availableMemoryMib, long usedDiskMib, long availableDiskMib) {}

    private final Catalog catalog;
    private final HostTable table;
    private final CapacityReporter capacity;
    private final HostMemory memory;
    private final Store store;
    private final DataFolder data;

    HostService(
            Catalog catalog,
            HostTable table,
            CapacityReporter capacity,
            HostMemory memory,
            Store store,
            Settings settings) {
        this.catalog = catalog;
        this.table = table;
        this.capacity = capacity;
        this.memory = memory;
        this.store = store;
        data = DataFolder.of(settings);
    }

    public Page<Host> list(Optional<String> cursor, int limit) {
        Page<HostRow> page = Page.fetch(cursor, limit, this::after, HostRow::id);
        return new Page<>(page.items().stream().map(this::describe).toList(), page.next());
    }

    public Host get(String idOrName) {
        return describe(find(idOrName));
    }

    /** Only the host itself can measure this, so the request must have been sent there. */
    public Usage usage(String idOrName) {
        HostRow host = find(idOrName);
        if (!host.id().equals(catalog.host())) {
            throw FirepitException.invalid("id", "can't be measured by that name; give its id, " + host.id());
        }
        return new Usage(
                memory.totalMib(),
                memory.availableMib(),
                (store.totalBytes() - store.freeBytes()) >> 20,
                store.possibleFreeBytes() >> 20);
    }

    /** Sets the flag in the catalog. The host's own {@link HostDrainer} then moves its sandboxes. */
    public Host setDraining(String idOrName, boolean draining) {
        HostRow host = find(idOrName);
        if (catalog.isShared()) {
            table.setDraining(host.id(), draining);
        } else if (draining) {
            throw new FirepitException(
                    WRONG_STATE,
                    "this host is in no fleet, so its sandboxes have nowhere to go; `firepit down` suspends them");
        }
        return get(host.id());
    }

    public void delete(String idOrName) {
        HostRow host = find(idOrName);
        if (!catalog.isShared()) {
            throw new FirepitException(WRONG_STATE, "this host is in no fleet, so there is none to remove it from");
        }
        table.delete(
                host.id(),
                () -> new FirepitException(
                        WRONG_STATE,
                        "host %s isn't lost; drain it, stop its server, and wait for its lease to run out"
                                .formatted(host.facts().name())));
    }

    private List<HostRow> after(String id, int limit) {
        if (catalog.isShared()) {
            return table.list(id, limit);
        }
        return id.isEmpty() ? List.of(standaloneHost()) : List.of();
    }

    private HostRow find(String idOrName) {
        List<HostRow> found = catalog.isShared() ? table.named(idOrName) : List.of(standaloneHost());
        List<HostRow> matches = found.stream()
                .filter(host ->
                        host.id().equals(idOrName) || host.facts().name().equals(idOrName))
                .toList();
        if (matches.isEmpty()) {
            throw new FirepitException(
                    HOST_NOT_FOUND, "there is no host '%s'; `firepit host ls` lists them".formatted(idOrName));
        }
        if (matches.size() > 1) {
            throw FirepitException.invalid(
                    "id",
                    "several hosts are named '%s'; give one of the ids %s"
                            .formatted(
                                    idOrName, matches.stream().map(HostRow::id).collect(joining(", "))));
        }
        return matches.getFirst();
    }

    private HostRow standaloneHost() {
        // The address file is removed when the server begins to stop.
        URI url = ServerAddress.read(data)
                .orElseThrow(() -> new FirepitException(NOT_READY, "the server is stopping"))
                .url();
        HostRow.Facts facts = capacity.facts(new InetSocketAddress(url.getHost(), url.getPort()));
        return new HostRow(catalog.host(), facts, capacity.room(), HostRow.READY, false, null);
    }

    private Host describe(HostRow host) {
        return new Host(host, table.load(host.id()), host.id().equals(catalog.host()));
    }
}
