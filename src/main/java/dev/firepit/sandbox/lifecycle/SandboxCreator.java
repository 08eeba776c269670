package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.IDEMPOTENCY_KEY_REUSED;
import static dev.firepit.base.error.ErrorCode.NAME_TAKEN;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxRow.Ancestry;
import dev.firepit.base.catalog.sandbox.SandboxRow.IdempotentRequest;
import dev.firepit.base.catalog.sandbox.SandboxSpec;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.volume.MountRow;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.base.telemetry.Meters.Phase;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.egress.policy.NetworkPolicy;
import dev.firepit.sandbox.ExpiryRules;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxNames;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.pool.PoolService;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Creates a sandbox from a template or a checkpoint. */
@Singleton
final class SandboxCreator {
    private static final int MAX_IDEMPOTENCY_KEY_LENGTH = 255;

    /** A started VM, and the columns that depend on what it was started from. */
    private record Prepared(VmStarter.Started vm, SandboxSpec spec, Ancestry ancestry) {}

    private final SandboxTable table;
    private final SandboxNames names;
    private final LiveSandboxes live;
    private final TemplateService templates;
    private final PoolService pools;
    private final CheckpointPins checkpoints;
    private final VmStarter starter;
    private final NetworkService networks;
    private final MemoryBudget budget;
    private final QuotaService quotas;
    private final Meters meters;
    private final ExpiryRules expiry;
    private final Clock clock;
    private final MountService mounts;
    private final KeyedLocks<Map.Entry<TenantId, String>> idempotencyKeys =
            new KeyedLocks<>(WaitLimit.OPERATION, _ -> "an earlier create with the same Idempotency-Key");

    SandboxCreator(
            SandboxTable table,
            SandboxNames names,
            LiveSandboxes live,
            TemplateService templates,
            PoolService pools,
            CheckpointPins checkpoints,
            VmStarter starter,
            NetworkService networks,
            MemoryBudget budget,
            QuotaService quotas,
            Meters meters,
            ExpiryRules expiry,
            Clock clock,
            MountService mounts) {
        this.mounts = mounts;
        this.table = table;
        this.names = names;
        this.live = live;
        this.templates = templates;
        this.pools = pools;
        this.checkpoints = checkpoints;
        this.starter = starter;
        this.networks = networks;
        this.budget = budget;
        this.quotas = quotas;
        this.meters = meters;
        this.expiry = expiry;
        this.clock = clock;
    }

    Sandbox createOnce(TenantId tenant, SandboxRequest request, String key) {
        if (key.isEmpty() || key.length() > MAX_IDEMPOTENCY_KEY_LENGTH) {
            throw FirepitException.invalid("Idempotency-Key", "must have 1 to 255 characters");
        }
        var idempotent = new IdempotentRequest(key, request.digest());
        try (var _ = idempotencyKeys.lock(Map.entry(tenant, key))) {
            return findEarlier(tenant, idempotent).orElseGet(() -> create(tenant, request, idempotent));
        } catch (FirepitException e) {
            // Another host may have answered the same request first.
            if (e.code() != NAME_TAKEN) {
                throw e;
            }
            return findEarlier(tenant, idempotent).orElseThrow(() -> e);
        }
    }

    private Optional<Sandbox> findEarlier(TenantId tenant, IdempotentRequest idempotent) {
        Optional<SandboxRow> earlier = table.findByIdempotencyKey(tenant, idempotent.idempotencyKey());
        if (earlier.isPresent() && !idempotent.equals(earlier.get().request())) {
            throw FirepitException.inField(
                    IDEMPOTENCY_KEY_REUSED,
                    "Idempotency-Key",
                    "it made sandbox %s from another request; use a new key"
                            .formatted(earlier.get().id()));
        }
        return earlier.map(Sandbox::of);
    }

    /** If the server dies before the row is committed, the next start-up finds the machine's folder and deletes it. */
    Sandbox create(TenantId tenant, SandboxRequest request, @Nullable IdempotentRequest idempotent) {
        long began = System.nanoTime();
        NetworkPolicy network = networks.check(tenant, request.network());
        names.requireFree(tenant, request.name());
        List<MountRow> volumes = mounts.resolve(tenant, request.volumes());
        var id = SandboxId.next(tenant);
        try (var _ = live.lock(id);
                var afterCreate = new Undo();
                var undo = new Undo()) {
            String checkpoint = request.checkpoint();
            Prepared prepared = checkpoint == null
                    ? fromTemplate(id, request, afterCreate)
                    : fromCheckpoint(id, request, checkpoint, network, volumes, afterCreate);
            Machine machine = undo.add(prepared.vm.machine(), Machine::destroy);
            if (checkpoint == null) {
                mounts.attachToNew(id, machine, volumes);
            }
            var row = new SandboxRow(
                    tenant,
                    id.value(),
                    request.name(),
                    table.newOwnership(),
                    prepared.vm.status(),
                    prepared.spec,
                    prepared.ancestry,
                    request.labels(),
                    request.policy().toColumn(),
                    network.toColumn(),
                    request.ingress().toColumn(),
                    clock.instant(),
                    expiry.expiryAfter(request.ttl()),
                    idempotent);
            meters.run(Phase.COMMIT, () -> table.insert(List.of(row), mounts.inserts(List.of(id), volumes)));
            live.put(id, machine);
            undo.dismiss();
            RequestContext.recordCreated(id.value());
            meters.recordCreate(Duration.ofNanos(System.nanoTime() - began));
            return Sandbox.of(row);
        }
    }

    private QuotaService.Claim claim(SandboxId id, VmSize size) {
        return meters.time(Phase.QUOTA, () -> quotas.claimNew(id.tenant(), List.of(id.value()), size));
    }

    private Prepared fromTemplate(SandboxId id, SandboxRequest request, Undo afterCreate) {
        Template template = templates.require(id.tenant(), "template", request.templateOrDefault());
        VmSize size = request.size(template.size());
        budget.requireFits(size);
        afterCreate.add(claim(id, size)::close);
        Machine machine = pools.take(id.tenant(), template, size, new GuestIdentity(id.value()), afterCreate);
        return new Prepared(
                new VmStarter.Started(machine, null),
                new SandboxSpec(
                        template.reference().toString(),
                        size.cpus(),
                        size.memoryMib(),
                        size.diskMib(),
                        request.env(),
                        template.spec().toSandboxColumn()),
                new Ancestry(id.value(), null, null));
    }

    private Prepared fromCheckpoint(
            SandboxId id,
            SandboxRequest request,
            String checkpoint,
            NetworkPolicy network,
            List<MountRow> volumes,
            Undo afterCreate) {
        try (var source = checkpoints.pin(id.tenant(), checkpoint)) {
            SandboxSpec saved = source.row().spec();
            var env = new HashMap<>(saved.env());
            env.putAll(request.env());
            RequestLimits.checkEnv(env);
            VmSize size = RequestLimits.resized(
                    request.cpus(), request.memoryMib(), request.diskMib(), Sandbox.sizeOf(saved));
            if (!size.differsOnlyInDisk(Sandbox.sizeOf(saved))) {
                budget.requireFits(size);
            }
            afterCreate.add(claim(id, size)::close);
            var owner = new VmStarter.Owner(id, saved.defaults(), network.toColumn(), volumes, null);
            VmStarter.Started started = starter.from(source.pin(), owner, false, request.fromDisk(), _ -> size);
            return new Prepared(
                    started,
                    new SandboxSpec(
                            saved.template(),
                            size.cpus(),
                            size.memoryMib(),
                            started.machine().size().diskMib(),
                            env,
                            saved.defaults()),
                    new Ancestry(source.row().lineage(), checkpoint, null));
        }
    }
}
