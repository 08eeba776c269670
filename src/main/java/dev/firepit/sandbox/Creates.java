package dev.firepit.sandbox;

import static dev.firepit.error.ErrorCode.IDEMPOTENCY_KEY_REUSED;
import static dev.firepit.error.ErrorCode.NAME_TAKEN;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxRow.Descent;
import dev.firepit.catalog.SandboxRow.Replay;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.catalog.Shape;
import dev.firepit.catalog.TenantId;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.guest.Identity;
import dev.firepit.host.KeyedLocks;
import dev.firepit.machine.Machine;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Starts.Started;
import dev.firepit.telemetry.Call;
import dev.firepit.telemetry.Meters;
import dev.firepit.telemetry.Meters.Phase;
import dev.firepit.template.Template;
import dev.firepit.template.Templates;
import dev.firepit.tenant.Quotas;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes a sandbox from a template or a checkpoint. */
@Singleton
final class Creates {
    private static final int LONGEST_IDEMPOTENCY_KEY = 255;

    private record Beginning(Optional<Started> started, Shape shape, Descent descent) {}

    private final SandboxTable table;
    private final Residents residents;
    private final Templates templates;
    private final Pools pools;
    private final Checkpoints checkpoints;
    private final Starts starts;
    private final Networks networks;
    private final MemoryBudget budget;
    private final Quotas quotas;
    private final Meters meters;
    private final Simulation simulation;
    private final KeyedLocks<Map.Entry<TenantId, String>> idempotencyKeys = new KeyedLocks<>();

    Creates(
            SandboxTable table,
            Residents residents,
            Templates templates,
            Pools pools,
            Checkpoints checkpoints,
            Starts starts,
            Networks networks,
            MemoryBudget budget,
            Quotas quotas,
            Meters meters,
            Simulation simulation) {
        this.simulation = simulation;
        this.table = table;
        this.residents = residents;
        this.templates = templates;
        this.pools = pools;
        this.checkpoints = checkpoints;
        this.starts = starts;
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
        try (var _ = residents.turn(id);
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
                    Times.now(),
                    Times.expiry(request.ttl()),
                    replay);
            meters.run(Phase.COMMIT, () -> table.insert(List.of(row)));
            machine.ifPresent(started -> residents.put(id, started));
            undo.dismiss();
            Call.noteMade(id.value());
            meters.created(Duration.ofNanos(System.nanoTime() - began));
            return Sandbox.of(row);
        }
    }

    private Quotas.Claim claim(SandboxId id, Size size) {
        return meters.time(Phase.QUOTA, () -> quotas.claimNew(id.tenant(), List.of(id.value()), size));
    }

    private Beginning fromTemplate(SandboxId id, SandboxRequest request, Undo claims) {
        Template template = templates.require(id.tenant(), "template", request.templateOrDefault());
        Size size = request.size(template.size());
        budget.requireFits(size);
        claims.add(claim(id, size)::close);
        return new Beginning(
                simulation.on()
                        ? Optional.empty()
                        : Optional.of(
                                new Started(pools.take(id.tenant(), template, size, new Identity(id.value())), null)),
                new Shape(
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
            Shape saved = source.row().shape();
            var env = new HashMap<>(saved.env());
            env.putAll(request.env());
            Limits.checkEnv(env);
            claims.add(claim(id, Sandbox.sizeOf(saved))::close);
            return new Beginning(
                    Optional.of(starts.from(source.pin(), id, false, request.fromDisk())),
                    new Shape(
                            saved.template(), saved.cpus(), saved.memoryMib(), saved.diskMib(), env, saved.defaults()),
                    new Descent(source.row().lineage(), checkpoint, null));
        }
    }
}
