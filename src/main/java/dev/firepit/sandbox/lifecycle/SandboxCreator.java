package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.IDEMPOTENCY_KEY_REUSED;
import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxRow.Descent;
import dev.firepit.base.catalog.sandbox.SandboxRow.Replay;
import dev.firepit.base.catalog.sandbox.SandboxSpec;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.KeyedLocks;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.base.telemetry.Meters.Phase;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.Timestamps;
import dev.firepit.sandbox.checkpoint.CheckpointService;
import dev.firepit.sandbox.lifecycle.VmStarter.Started;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes a sandbox from a template or a checkpoint. */
@Singleton
final class SandboxCreator {
    private static final int LONGEST_IDEMPOTENCY_KEY = 255;

    private record Beginning(Optional<Started> started, SandboxSpec shape, Descent descent) {}

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final TemplateService templates;
    private final PoolService pools;
    private final CheckpointService checkpoints;
    private final VmStarter starter;
    private final NetworkService networks;
    private final MemoryBudget budget;
    private final QuotaService quotas;
    private final Meters meters;
    private final Simulation simulation;
    private final KeyedLocks<Map.Entry<TenantId, String>> idempotencyKeys = new KeyedLocks<>();

    SandboxCreator(
            SandboxTable table,
            LiveSandboxes live,
            TemplateService templates,
            PoolService pools,
            CheckpointService checkpoints,
            VmStarter starter,
            NetworkService networks,
            MemoryBudget budget,
            QuotaService quotas,
            Meters meters,
            Simulation simulation) {
        this.simulation = simulation;
        this.table = table;
        this.live = live;
        this.templates = templates;
        this.pools = pools;
        this.checkpoints = checkpoints;
        this.starter = starter;
        this.networks = networks;
        this.budget = budget;
        this.quotas = quotas;
        this.meters = meters;
    }

    Sandbox createOnce(TenantId tenant, SandboxRequest request, String key) {
        if (key.isEmpty() || key.length() > LONGEST_IDEMPOTENCY_KEY) {
            throw FirepitException.invalid("Idempotency-Key", "must have 1 to 255 characters");
        }
        var replay = new Replay(key, request.digest());
        try (var _ = idempotencyKeys.lock(Map.entry(tenant, key))) {
            return earlier(tenant, replay).orElseGet(() -> create(tenant, request, replay));
        } catch (FirepitException e) {
            // Another host may have answered the same request first.
            if (e.code() != NAME_TAKEN) {
                throw e;
            }
            return earlier(tenant, replay).orElseThrow(() -> e);
        }
    }

    private Optional<Sandbox> earlier(TenantId tenant, Replay replay) {
        Optional<SandboxRow> earlier = table.findByIdempotencyKey(tenant, replay.idempotencyKey());
        if (earlier.isPresent() && !replay.equals(earlier.get().replay())) {
            throw FirepitException.inField(
                    IDEMPOTENCY_KEY_REUSED,
                    "Idempotency-Key",
                    "it made sandbox %s from another request; use a new key"
                            .formatted(earlier.get().id()));
        }
        return earlier.map(Sandbox::of);
    }

    /** The machine's folder is the record of intent: if the row is never written, the next start-up reclaims it. */
    Sandbox create(TenantId tenant, SandboxRequest request, @Nullable Replay replay) {
        long began = System.nanoTime();
        NetworkPolicy network = networks.check(tenant, request.network());
        var id = SandboxId.next(tenant);
        try (var _ = live.turn(id);
                var claims = new Undo();
                var undo = new Undo()) {
            String checkpoint = request.checkpoint();
            Beginning beginning = checkpoint == null
                    ? fromTemplate(id, request, claims)
                    : fromCheckpoint(id, request, checkpoint, claims);
            Optional<Machine> machine = beginning.started.map(started -> undo.add(started.machine(), Machine::destroy));
            var row = new SandboxRow(
                    tenant,
                    id.value(),
                    table.newTenure(),
                    beginning
                            .started
                            .map(started -> Statuses.running(started.machine(), started.notice()))
                            .orElseGet(Statuses::simulated),
                    beginning.shape,
                    beginning.descent,
                    request.labels(),
                    request.policy().toColumn(),
                    network.toColumn(),
                    request.ingress().toColumn(),
                    Timestamps.now(),
                    Timestamps.expiry(request.ttl()),
                    replay);
            meters.run(Phase.COMMIT, () -> table.insert(List.of(row)));
            machine.ifPresent(started -> live.put(id, started));
            undo.dismiss();
            RequestContext.noteMade(id.value());
            meters.created(Duration.ofNanos(System.nanoTime() - began));
            return Sandbox.of(row);
        }
    }

    private QuotaService.Claim claim(SandboxId id, VmSize size) {
        return meters.time(Phase.QUOTA, () -> quotas.claimNew(id.tenant(), List.of(id.value()), size));
    }

    private Beginning fromTemplate(SandboxId id, SandboxRequest request, Undo claims) {
        Template template = templates.require(id.tenant(), "template", request.templateOrDefault());
        VmSize size = request.size(template.size());
        budget.requireFits(size);
        claims.add(claim(id, size)::close);
        return new Beginning(
                simulation.on()
                        ? Optional.empty()
                        : Optional.of(new Started(
                                pools.take(id.tenant(), template, size, new GuestIdentity(id.value())), null)),
                new SandboxSpec(
                        template.reference().toString(),
                        size.cpus(),
                        size.memoryMib(),
                        size.diskMib(),
                        request.env(),
                        template.blueprint().defaults().toColumn()),
                new Descent(id.value(), null, null));
    }

    private Beginning fromCheckpoint(SandboxId id, SandboxRequest request, String checkpoint, Undo claims) {
        try (var source = checkpoints.pin(id.tenant(), checkpoint)) {
            SandboxSpec saved = source.row().shape();
            var env = new HashMap<>(saved.env());
            env.putAll(request.env());
            RequestLimits.checkEnv(env);
            claims.add(claim(id, Sandbox.sizeOf(saved))::close);
            return new Beginning(
                    Optional.of(starter.from(source.pin(), id, false, request.fromDisk())),
                    new SandboxSpec(
                            saved.template(), saved.cpus(), saved.memoryMib(), saved.diskMib(), env, saved.defaults()),
                    new Descent(source.row().lineage(), checkpoint, null));
        }
    }
}
