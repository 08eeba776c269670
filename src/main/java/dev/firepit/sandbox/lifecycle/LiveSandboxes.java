package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.CATALOG_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;
import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.host.KeyedLocks;
import dev.firepit.base.host.Lease;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;

/** The machines that this server holds for sandboxes, and each sandbox's turn to be changed. */
@Singleton
public final class LiveSandboxes {
    private record Resident(Machine machine, Activity activity) {}

    private static final Duration AFTERMATH = Duration.ofSeconds(5);

    private final SandboxTable table;
    private final NetworkService networks;
    private final Map<SandboxId, Resident> residents = new ConcurrentHashMap<>();
    private final KeyedLocks<SandboxId> turns = new KeyedLocks<>();
    private final Map<SandboxId, Instant> leftInUse = new ConcurrentHashMap<>();
    private volatile Instant lastLeft = Instant.now();

    LiveSandboxes(SandboxTable table, NetworkService networks) {
        this.table = table;
        this.networks = networks;
    }

    public KeyedLocks.Held turn(SandboxId id) {
        RequestContext.concerns(id.value());
        return turns.lock(id);
    }

    public Optional<Machine> machine(SandboxId id) {
        return Optional.ofNullable(residents.get(id)).map(Resident::machine);
    }

    /** The machine of a sandbox that was found running or paused in this turn. */
    public Machine held(SandboxId id) {
        return machine(id).orElseThrow();
    }

    public Optional<Activity> activity(SandboxId id) {
        return Optional.ofNullable(residents.get(id)).map(Resident::activity);
    }

    public void forEach(BiConsumer<SandboxId, Machine> step) {
        residents.forEach((id, resident) -> step.accept(id, resident.machine));
    }

    /** Call once the catalog names the machine as the sandbox's. */
    void put(SandboxId id, Machine machine) {
        networks.connect(id, machine);
        residents.put(id, new Resident(machine, new Activity()));
    }

    Optional<Machine> remove(SandboxId id) {
        lastLeft = Instant.now();
        leftInUse.values().removeIf(left -> left.plus(AFTERMATH).isBefore(Instant.now()));
        if (activity(id).filter(Activity::isInUse).isPresent()) {
            leftInUse.put(id, Instant.now());
        }
        return Optional.ofNullable(residents.remove(id)).map(Resident::machine);
    }

    boolean hasJustCutCalls(SandboxId id) {
        Instant left = leftInUse.get(id);
        return left != null && left.plus(AFTERMATH).isAfter(Instant.now());
    }

    boolean anyWithin(Duration time) {
        return !residents.isEmpty() || lastLeft.plus(time).isAfter(Instant.now());
    }

    Sandbox sandbox(SandboxId id) {
        return Sandbox.describe(row(id));
    }

    /** The row, after any death of its VM is recorded. Needs the sandbox's turn. */
    public SandboxRow current(SandboxId id) {
        noticeDeath(id);
        return requireHere(row(id));
    }

    /** The row, unless another host holds its VM or disk. */
    SandboxRow requireHere(SandboxRow row) {
        SandboxState state = SandboxState.of(row.status().state());
        if (state != SandboxState.SUSPENDED && state != SandboxState.LOST && !table.isOwn(row)) {
            throw SandboxTable.moved(row.id());
        }
        if (state == SandboxState.LOST && table.isOwn(row)) {
            throw Lease.lapsed();
        }
        return row;
    }

    /** Like {@link #current}, for an operation that only some states allow. */
    SandboxRow require(SandboxId id, String operation, SandboxState... allowed) {
        SandboxRow row = current(id);
        if (!List.of(allowed).contains(SandboxState.of(row.status().state()))) {
            throw wrongState(Sandbox.of(row), operation);
        }
        return row;
    }

    /** {@code operation} continues "can't …". */
    static FirepitException wrongState(Sandbox sandbox, String operation) {
        String cause = sandbox.state() == SandboxState.PAUSED ? sandbox.notice() : sandbox.failure();
        String why = cause == null ? "" : " (" + cause + ")";
        String resume = "`" + Hint.command("resume " + sandbox.id()) + "`";
        String remedy = switch (sandbox.state()) {
            case RUNNING -> "it needs nothing";
            case PAUSED, SUSPENDED -> resume + " wakes it";
            case STOPPED, FAILED -> resume + " starts it from its disk";
            case LOST -> resume + " starts it from its last stored checkpoint";
        };
        return new FirepitException(
                WRONG_STATE,
                "can't %s sandbox %s, which is %s%s; %s"
                        .formatted(operation, sandbox.id(), sandbox.state().wireName(), why, remedy));
    }

    public SandboxRow row(SandboxId id) {
        return table.find(id.tenant(), id.value()).orElseThrow(() -> notFound(id));
    }

    /**
     * What to tell the caller of an operation that has failed. A delete ends the VM and removes the row under any
     * operation, and the faults that follow from that are not the server's.
     */
    public RuntimeException explain(SandboxId id, RuntimeException failure) {
        if (failure instanceof FirepitException known
                && (known.code().status() < 500 || known.code() == CATALOG_UNAVAILABLE)) {
            return failure;
        }
        try {
            if (table.find(id.tenant(), id.value()).isEmpty()) {
                return new FirepitException(
                        SANDBOX_NOT_FOUND, "sandbox %s was deleted, or expired, during this call".formatted(id));
            }
        } catch (FirepitException unknown) {
            failure.addSuppressed(unknown);
        }
        return failure;
    }

    static FirepitException notFound(SandboxId id) {
        return new FirepitException(
                SANDBOX_NOT_FOUND,
                "there is no sandbox '%s'; it may have expired, and `%s` lists those that exist"
                        .formatted(id, Hint.command("ls")));
    }

    /** Records it if the sandbox's VM has ended by itself. Needs the sandbox's turn. */
    public void noticeDeath(SandboxId id) {
        machine(id).filter(machine -> !machine.isAlive()).ifPresent(machine -> {
            Optional<SandboxRow> row = rowNaming(id, machine);
            row.ifPresent(own -> table.setStatus(own, Statuses.failed(machine, machine.failure())));
            remove(id);
            if (row.isPresent()) {
                machine.end();
            } else {
                machine.destroy();
            }
        });
    }

    /** It waits for no turn, which an operation that is stuck on the VM may have. */
    void endIfUnowned(SandboxId id, Machine machine) {
        if (rowNaming(id, machine).isEmpty()) {
            machine.end();
        }
    }

    private Optional<SandboxRow> rowNaming(SandboxId id, Machine machine) {
        return table.find(id.value())
                .filter(row -> machine.id().equals(row.status().machine()));
    }
}
