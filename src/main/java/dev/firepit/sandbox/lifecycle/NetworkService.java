package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.CATALOG_BUSY;
import static dev.firepit.base.error.ErrorCode.CATALOG_UNAVAILABLE;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.FirepitException;
import dev.firepit.egress.gateway.GatewayFactory;
import dev.firepit.egress.policy.EgressLog;
import dev.firepit.egress.policy.EgressLogEntry;
import dev.firepit.egress.policy.EgressRecheck;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.egress.policy.NetworkPolicyService;
import dev.firepit.egress.policy.PolicyChange;
import dev.firepit.egress.policy.PolicyEditor;
import dev.firepit.egress.policy.PolicyEvaluator;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Keeps each sandbox's gateway in step with its network policy. A change never waits for the sandbox's lock. */
@Singleton
public final class NetworkService {
    private static final Duration RETRY_DELAY = Duration.ofMillis(500);

    private final SandboxTable table;
    private final NetworkPolicyService egress;
    private final PolicyEditor editor;
    private final GatewayFactory gateways;
    private final EgressLog log;
    private final KeyedLocks<SandboxId> policyLocks =
            new KeyedLocks<>(LiveSandboxes.SANDBOX_WAIT, id -> "another change to the network policy of sandbox " + id);

    /** The machines whose gateways couldn't be opened because the catalog was unavailable. */
    private final Map<SandboxId, Machine> unconnected = new ConcurrentHashMap<>();

    private final Trigger retries = new Trigger();

    NetworkService(
            SandboxTable table,
            NetworkPolicyService egress,
            PolicyEditor editor,
            GatewayFactory gateways,
            EgressLog log) {
        this.table = table;
        this.egress = egress;
        this.editor = editor;
        this.gateways = gateways;
        this.log = log;
    }

    public NetworkPolicy policy(SandboxId id) {
        return editor.read(id.tenant(), row(id).network());
    }

    /** Works in any state, and returns once the flows that it forbids are closed. */
    public NetworkPolicy change(SandboxId id, PolicyChange change, Predicate<String> precondition) {
        try (var _ = policyLocks.lock(id)) {
            NetworkPolicy policy = store(id, change, precondition);
            // A host that starts the sandbox later reads the new policy; one that has just done so must be told.
            if (table.find(id.value())
                    .filter(row -> row.status().isInMemory() && !table.isOwn(row))
                    .isPresent()) {
                throw SandboxTable.moved(id.value());
            }
            return policy;
        }
    }

    /** Another host may write the policy too, which the lock doesn't prevent, so this retries after a conflict. */
    private NetworkPolicy store(SandboxId id, PolicyChange change, Predicate<String> precondition) {
        while (true) {
            SandboxRow row = row(id);
            NetworkPolicy current = editor.read(id.tenant(), row.network());
            if (!precondition.test(current.version())) {
                // This may be a call that another host stored and then passed on, because the sandbox had moved here.
                gateways.setEvaluator(id.value(), egress.evaluatorFor(id.tenant(), current));
            }
            NetworkPolicy changed = editor.apply(id.tenant(), current, change, precondition);
            PolicyEvaluator evaluator = egress.evaluatorFor(id.tenant(), changed);
            if (table.compareAndSetNetwork(row, changed.toColumn())) {
                gateways.setEvaluator(id.value(), evaluator);
                return changed;
            }
        }
    }

    /** Applies a policy that another host may have written while the sandbox counted as lost. */
    void reread(SandboxId id) {
        try (var _ = policyLocks.lock(id)) {
            find(id).ifPresent(policy -> gateways.setEvaluator(id.value(), egress.evaluatorFor(id.tenant(), policy)));
        }
    }

    public boolean exists(SandboxId id) {
        return find(id).isPresent();
    }

    public boolean hasLog(SandboxId id) {
        return log.exists(id.tenant(), id.value());
    }

    /** The egress log entries after the number {@code after} that pass the test. The log outlives its sandbox. */
    public List<EgressLog.NumberedEntry> log(SandboxId id, long after, int limit, Predicate<EgressLogEntry> test) {
        RequestLimits.checkRange("limit", limit, 1, Page.MAX_ITEMS);
        if (!exists(id) && !hasLog(id)) {
            throw LiveSandboxes.notFound(id);
        }
        return log.read(id.tenant(), id.value(), after, limit, test);
    }

    /** Judges lines of the log by the present policy. It is empty once the sandbox is deleted. */
    public Optional<EgressRecheck> recheck(SandboxId id) {
        return find(id).map(policy -> new EgressRecheck(policy, egress.evaluatorFor(id.tenant(), policy)));
    }

    NetworkPolicy check(TenantId tenant, NetworkPolicy requested) {
        return egress.validate(tenant, "network.", requested);
    }

    /**
     * Opens the machine's gateway, which serves it until it ends. The sandbox is already committed, so a failure only
     * leaves it without a network. If the catalog was the cause, {@link #retryFailedConnects} tries again.
     */
    void connect(SandboxId id, Machine machine) {
        try (var _ = policyLocks.lock(id)) {
            // Another host may have taken the sandbox while this server was stalled.
            SandboxRow row = table.find(id.value())
                    .filter(now -> machine.id().equals(now.status().machine()))
                    .orElseThrow(() -> SandboxTable.moved(id.value()));
            PolicyEvaluator evaluator = egress.evaluatorFor(id.tenant(), NetworkPolicy.ofColumn(row.network()));
            machine.attachToSlot(slot -> gateways.open(id.value(), slot, evaluator));
        } catch (RuntimeException e) {
            PeriodicJob.logFailure("opening the gateway of sandbox " + id, e);
            if (e instanceof FirepitException known
                    && (known.code() == CATALOG_UNAVAILABLE || known.code() == CATALOG_BUSY)) {
                unconnected.put(id, machine);
                retries.fireWithin(RETRY_DELAY);
            }
        }
    }

    /** Is due when {@link #retryFailedConnects} must be called. */
    public Trigger retryTrigger() {
        return retries;
    }

    /** Fails while the catalog is still unavailable, instead of logging that for each sandbox. */
    public void retryFailedConnects() {
        Map.copyOf(unconnected).forEach((id, machine) -> {
            var _ = table.tenantOf(id.value());
            if (unconnected.remove(id, machine) && machine.isAlive()) {
                connect(id, machine);
            }
        });
    }

    public long traffic(SandboxId id) {
        return gateways.trafficBytes(id.value());
    }

    public boolean awaitsReply(SandboxId id) {
        return gateways.awaitsReply(id.value());
    }

    /** The environment variables that hold placeholders for secrets. */
    Map<String, String> environment(Sandbox sandbox) {
        return egress.placeholders(sandbox.id().tenant(), sandbox.network());
    }

    private SandboxRow row(SandboxId id) {
        return table.find(id.tenant(), id.value()).orElseThrow(() -> LiveSandboxes.notFound(id));
    }

    private Optional<NetworkPolicy> find(SandboxId id) {
        return table.find(id.tenant(), id.value()).map(row -> NetworkPolicy.ofColumn(row.network()));
    }
}
