package dev.firepit.sandbox;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.Undo;
import dev.firepit.host.HostInfo;
import dev.firepit.host.Parallel;
import dev.firepit.machine.Machine;
import dev.firepit.snapshot.SnapshotKeeper.Pin;
import dev.firepit.telemetry.Call;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Captures a sandbox once and restores it many times. Either every child is made, or none. */
@Singleton
public final class Forks {
    private static final int MOST_CHILDREN = 100;

    private final SandboxTable table;
    private final Residents residents;
    private final StateCaptures captures;
    private final Starts starts;
    private final Quotas quotas;

    Forks(SandboxTable table, Residents residents, StateCaptures captures, Starts starts, Quotas quotas) {
        this.table = table;
        this.residents = residents;
        this.captures = captures;
        this.starts = starts;
        this.quotas = quotas;
    }

    /** Children get the parent's variables, policies and labels, with these labels on top, but not its expiry. */
    public List<Sandbox> fork(SandboxId id, int count, Map<String, String> labels, @Nullable Duration ttl) {
        return fork(id, count, labels, ttl, Optional.empty());
    }

    /** {@code network} stands in for the parent's. */
    public List<Sandbox> fork(
            SandboxId id,
            int count,
            Map<String, String> labels,
            @Nullable Duration ttl,
            Optional<NetworkPolicy> network) {
        Limits.checkRange("count", count, 1, MOST_CHILDREN);
        Limits.checkTtl(ttl);
        List<SandboxId> ids =
                Stream.generate(() -> SandboxId.next(id.tenant())).limit(count).toList();
        Size size = Sandbox.sizeOf(residents.row(id).shape());
        try (var _ =
                quotas.claimNew(id.tenant(), ids.stream().map(SandboxId::value).toList(), size)) {
            List<Sandbox> children = fork(id, ids, labels, ttl, network);
            ids.forEach(child -> Call.noteMade(child.value()));
            return children;
        }
    }

    private List<Sandbox> fork(
            SandboxId id,
            List<SandboxId> ids,
            Map<String, String> labels,
            @Nullable Duration ttl,
            Optional<NetworkPolicy> network) {
        SandboxRow parent;
        Map<String, String> merged;
        Pin captured;
        try (var _ = residents.turn(id)) {
            parent = residents.row(id);
            merged = Labels.inherit(parent.labels(), labels);
            Limits.checkLabels(merged);
            captured = captures.full(id, "fork", false);
        } catch (RuntimeException e) {
            throw residents.explain(id, e);
        }
        try (Pin source = captured;
                var turns = new Undo();
                var undo = new Undo()) {
            ids.forEach(child -> turns.add(residents.turn(child)::close));
            var started = new ConcurrentHashMap<SandboxId, Machine>();
            undo.add(() -> started.values().forEach(Machine::destroy));
            startAll(source, ids, started);
            List<SandboxRow> rows = started.entrySet().stream()
                    .map(child -> childRow(parent, child.getKey(), child.getValue(), merged, ttl, network))
                    .sorted(Comparator.comparing(SandboxRow::id))
                    .toList();
            table.insert(rows);
            started.forEach(residents::put);
            undo.dismiss();
            return rows.stream().map(Sandbox::of).toList();
        }
    }

    private void startAll(Pin source, List<SandboxId> ids, Map<SandboxId, Machine> started) {
        var failed = new AtomicBoolean();
        Parallel.forEach(ids, HostInfo.cpus(), child -> {
            try {
                if (!failed.get()) {
                    started.put(child, starts.from(source, child, false, false).machine());
                }
            } catch (RuntimeException e) {
                failed.set(true);
                throw e;
            }
        });
    }

    private SandboxRow childRow(
            SandboxRow parent,
            SandboxId id,
            Machine machine,
            Map<String, String> labels,
            @Nullable Duration ttl,
            Optional<NetworkPolicy> network) {
        return new SandboxRow(
                id.tenant(),
                id.value(),
                table.newTenure(),
                Statuses.running(machine, null),
                parent.shape(),
                new SandboxRow.Descent(
                        parent.descent().lineage(), parent.descent().checkpoint(), parent.id()),
                Map.copyOf(labels),
                parent.policy(),
                network.map(NetworkPolicy::toColumn).orElse(parent.network()),
                parent.ingress(),
                Times.now(),
                Times.expiry(ttl),
                null);
    }
}
