package dev.firepit.sandbox;

import static dev.firepit.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.error.ErrorCode.CATALOG_UNAVAILABLE;

import dev.firepit.catalog.Page;
import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.catalog.TenantId;
import dev.firepit.egress.Egress;
import dev.firepit.egress.EgressLog;
import dev.firepit.egress.Judge;
import dev.firepit.egress.LogLine;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import dev.firepit.gateway.Gateways;
import dev.firepit.host.Chore;
import dev.firepit.host.KeyedLocks;
import dev.firepit.machine.Machine;
import jakarta.inject.Singleton;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Keeps each sandbox's gateway in step with its network policy. A change never waits for the sandbox's turn. */
@Singleton
public final class Networks {
    private final SandboxTable table;
    private final Egress egress;
    private final Gateways gateways;
    private final EgressLog log;
    private final KeyedLocks<SandboxId> changes = new KeyedLocks<>();

    /** Those that the catalog's outage has kept from their gateways. */
    private final Map<SandboxId, Machine> cutOff = new ConcurrentHashMap<>();

    Networks(SandboxTable table, Egress egress, Gateways gateways, EgressLog log) {
        this.table = table;
        this.egress = egress;
        this.gateways = gateways;
        this.log = log;
    }

    public NetworkPolicy policy(SandboxId id) {
        return egress.withoutRevoked(id.tenant(), find(id).orElseThrow(() -> Residents.notFound(id)));
    }

    /** Works in any state, and returns once the flows that it forbids are closed. */
    public NetworkPolicy replace(SandboxId id, NetworkPolicy typed) {
        return change(id, _ -> egress.check(id.tenant(), "", typed));
    }

    /** Like {@link #replace}, keeping what is there. */
    public NetworkPolicy add(SandboxId id, NetworkPolicy typed) {
        return change(id, old -> old.and(egress.check(id.tenant(), "", typed)));
    }

    private NetworkPolicy change(SandboxId id, UnaryOperator<NetworkPolicy> change) {
        try (var _ = changes.lock(id)) {
            NetworkPolicy policy = change.apply(policy(id));
            Judge judge = egress.judge(id.tenant(), policy);
            table.setNetwork(id.tenant(), id.value(), policy.toColumn());
            gateways.setJudge(id.value(), judge);
            // A host that starts the sandbox later reads the new policy; one that has just done so must be told.
            if (table.find(id.value())
                    .filter(row -> SandboxState.of(row.status().state()).isInMemory() && !table.isOwn(row))
                    .isPresent()) {
                throw SandboxTable.moved(id.value());
            }
            return policy;
        }
    }

    /** Takes in a policy that another host has written, while the sandbox counted as lost. */
    void reread(SandboxId id) {
        try (var _ = changes.lock(id)) {
            find(id).ifPresent(policy -> gateways.setJudge(id.value(), egress.judge(id.tenant(), policy)));
        }
    }

    public boolean exists(SandboxId id) {
        return find(id).isPresent();
    }

    public boolean hasLog(SandboxId id) {
        return log.exists(id.tenant(), id.value());
    }

    /** Lines after this one that pass the test, even of a sandbox that is deleted. */
    public List<EgressLog.Numbered> log(SandboxId id, long after, int limit, Predicate<LogLine> test) {
        Limits.checkRange("limit", limit, 1, Page.MOST_ITEMS);
        if (!exists(id) && !hasLog(id)) {
            throw Residents.notFound(id);
        }
        return log.read(id.tenant(), id.value(), after, limit, test);
    }

    NetworkPolicy check(TenantId tenant, NetworkPolicy typed) {
        return egress.check(tenant, "network.", typed);
    }

    /** Serves the machine until it ends. Its sandbox is committed by now, so a failure only leaves it cut off, at most until the catalog is back. */
    void connect(SandboxId id, Machine machine) {
        try (var _ = changes.lock(id)) {
            // Another host may have taken the sandbox since, while this one stood still.
            SandboxRow row = table.find(id.value())
                    .filter(now -> machine.id().equals(now.status().machine()))
                    .orElseThrow(() -> SandboxTable.moved(id.value()));
            Judge judge = egress.judge(id.tenant(), NetworkPolicy.ofColumn(row.network()));
            machine.lendSlot(slot -> gateways.open(id.value(), slot, judge));
        } catch (RuntimeException e) {
            Chore.report("opening the gateway of sandbox " + id, e);
            if (e instanceof FirepitException known
                    && (known.code() == CATALOG_UNAVAILABLE || known.code() == CATALOG_BUSY)) {
                cutOff.put(id, machine);
            }
        }
    }

    void connectCutOff() {
        Map.copyOf(cutOff).forEach((id, machine) -> {
            if (cutOff.remove(id, machine) && machine.isAlive()) {
                connect(id, machine);
            }
        });
    }

    long traffic(SandboxId id) {
        return gateways.traffic(id.value());
    }

    /** The variables that stand for secrets. */
    Map<String, String> environment(Sandbox sandbox) {
        return egress.placeholders(sandbox.id().tenant(), sandbox.network());
    }

    private Optional<NetworkPolicy> find(SandboxId id) {
        return table.find(id.tenant(), id.value()).map(row -> NetworkPolicy.ofColumn(row.network()));
    }
}
