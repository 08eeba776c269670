package dev.firepit.sandbox;

import static dev.firepit.error.ErrorCode.IDEMPOTENCY_KEY_REUSED;

import dev.firepit.catalog.SandboxRow;
import dev.firepit.catalog.SandboxRow.Descent;
import dev.firepit.catalog.SandboxRow.Replay;
import dev.firepit.catalog.SandboxTable;
import dev.firepit.catalog.Shape;
import dev.firepit.egress.NetworkPolicy;
import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.guest.Identity;
import dev.firepit.host.Ids;
import dev.firepit.host.KeyedLocks;
import dev.firepit.machine.Machine;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.pool.Pools;
import dev.firepit.sandbox.Starts.Started;
import dev.firepit.template.Template;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Makes a sandbox from a template or a checkpoint. */
@Singleton
final class Creates {
    private static final int LONGEST_IDEMPOTENCY_KEY = 255;

    private record Beginning(Started started, Shape shape, Descent descent) {}

    private final SandboxTable table;
    private final Residents residents;
    private final Templates templates;
    private final Pools pools;
    private final Checkpoints checkpoints;
    private final Starts starts;
    private final Networks networks;
    private final MemoryBudget budget;
    private final KeyedLocks<String> idempotencyKeys = new KeyedLocks<>();

    Creates(
            SandboxTable table,
            Residents residents,
            Templates templates,
            Pools pools,
            Checkpoints checkpoints,
            Starts starts,
            Networks networks,
            MemoryBudget budget) {
        this.table = table;
        this.residents = residents;
        this.templates = templates;
        this.pools = pools;
        this.checkpoints = checkpoints;
        this.starts = starts;
        this.networks = networks;
        this.budget = budget;
    }

    Sandbox createOnce(SandboxRequest request, String key) {
        if (key.isEmpty() || key.length() > LONGEST_IDEMPOTENCY_KEY) {
            throw FirepitException.invalid("Idempotency-Key", "must have 1 to 255 characters");
        }
        var replay = new Replay(key, request.digest());
        try (var _ = idempotencyKeys.lock(key)) {
            Optional<SandboxRow> earlier = table.findByIdempotencyKey(key);
            if (earlier.isPresent() && !replay.equals(earlier.get().replay())) {
                throw FirepitException.inField(
                        IDEMPOTENCY_KEY_REUSED,
                        "Idempotency-Key",
                        "it made sandbox %s from another request; use a new key"
                                .formatted(earlier.get().id()));
            }
            return earlier.map(Sandbox::of).orElseGet(() -> create(request, replay));
        }
    }

    /** The machine's folder is the record of intent: if the row is never written, the next start-up reclaims it. */
    Sandbox create(SandboxRequest request, @Nullable Replay replay) {
        NetworkPolicy network = networks.check(request.network());
        var id = new SandboxId(Ids.next());
        try (var _ = residents.turn(id);
                var undo = new Undo()) {
            String checkpoint = request.checkpoint();
            Beginning beginning =
                    checkpoint == null ? fromTemplate(id, request) : fromCheckpoint(id, request, checkpoint);
            Machine machine = undo.add(beginning.started.machine(), Machine::destroy);
            var row = new SandboxRow(
                    id.value(),
                    Statuses.running(machine, beginning.started.notice()),
                    beginning.shape,
                    beginning.descent,
                    request.labels(),
                    request.policy().toColumn(),
                    network.toColumn(),
                    request.ingress().toColumn(),
                    Times.now(),
                    Times.expiry(request.ttl()),
                    replay);
            table.insert(List.of(row));
            residents.put(id, machine);
            undo.dismiss();
            return Sandbox.of(row);
        }
    }

    private Beginning fromTemplate(SandboxId id, SandboxRequest request) {
        Template template = templates.require("template", request.templateOrDefault());
        Size size = request.size(template.size());
        budget.requireFits(size);
        return new Beginning(
                new Started(pools.take(template, size, new Identity(id.value())), null),
                new Shape(
                        template.reference().toString(),
                        size.cpus(),
                        size.memoryMib(),
                        size.diskMib(),
                        request.env(),
                        template.blueprint().defaults().toColumn()),
                new Descent(id.value(), null, null));
    }

    private Beginning fromCheckpoint(SandboxId id, SandboxRequest request, String checkpoint) {
        try (var source = checkpoints.pin(checkpoint)) {
            Shape saved = source.row().shape();
            var env = new HashMap<>(saved.env());
            env.putAll(request.env());
            Limits.checkEnv(env);
            return new Beginning(
                    starts.from(source.pin(), id, false, request.fromDisk()),
                    new Shape(
                            saved.template(), saved.cpus(), saved.memoryMib(), saved.diskMib(), env, saved.defaults()),
                    new Descent(source.row().lineage(), checkpoint, null));
        }
    }
}
