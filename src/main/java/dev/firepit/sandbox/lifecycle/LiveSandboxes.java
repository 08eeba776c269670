package dev.firepit.sandbox.lifecycle;

import static dev.firepit.base.error.ErrorCode.CATALOG_UNAVAILABLE;
import static dev.firepit.base.error.ErrorCode.SANDBOX_NOT_FOUND;
import static dev.firepit.base.error.ErrorCode.WRONG_STATE;
import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;

import dev.firepit.base.catalog.sandbox.EventTable;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Failed;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.concurrent.KeyedLocks;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Hint;
import dev.firepit.base.error.Undo;
import dev.firepit.base.error.WaitLimit;
import dev.firepit.base.telemetry.Cause;
import dev.firepit.base.telemetry.RequestContext;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.recording.OutcomeCollector;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** The VMs that this server holds for sandboxes, and the lock that puts each sandbox's operations in order. */
@Singleton
public final class LiveSandboxes {
    static final WaitLimit SANDBOX_WAIT =
            WaitLimit.OPERATION.withRemedy("it seems to be stuck, so delete the sandbox or restart the server");

    private record LiveVm(Machine machine, Activity activity) {}

    /** How long to remember that a VM ended under an open call, so that the call can report why it broke off. */
    private static final Duration ENDED_IN_USE_RETENTION = Duration.ofSeconds(5);

    private final SandboxTable table;
    private final SandboxStatusWriter statuses;
    private final NetworkService networks;
    private final EventTable events;
    private final OutcomeCollector outcomes;
    private final Clock clock;
    private final Map<SandboxId, LiveVm> vms = new ConcurrentHashMap<>();
    private final KeyedLocks<SandboxId> locks =
            new KeyedLocks<>(SANDBOX_WAIT, id -> "another operation on sandbox " + id);
    private final Map<SandboxId, Instant> endedInUseAt = new ConcurrentHashMap<>();
    private final List<Consumer<SandboxId>> listeners = new CopyOnWriteArrayList<>();
    private volatile Instant lastEndedAt;

    LiveSandboxes(
            SandboxTable table,
            SandboxStatusWriter statuses,
            NetworkService networks,
            EventTable events,
            OutcomeCollector outcomes,
            Clock clock) {
        this.table = table;
        this.statuses = statuses;
        this.networks = networks;
        this.events = events;
        this.outcomes = outcomes;
        this.clock = clock;
        lastEndedAt = clock.instant();
    }

    /** Takes the sandbox's lock. The package's description gives the order of locks. */
    public KeyedLocks.Held lock(SandboxId id) {
        RequestContext.setSandbox(id.value());
        return locks.lock(id);
    }

    public Optional<Machine> machine(SandboxId id) {
        return Optional.ofNullable(vms.get(id)).map(LiveVm::machine);
    }

    /** The machine of a sandbox that the caller found running or paused while holding its lock. */
    public Machine requireMachine(SandboxId id) {
        return machine(id).orElseThrow();
    }

    /** Records how the sandbox's background commands have ended, if it is running. It needs no lock. */
    public void collectOutcomes(SandboxId id) {
        machine(id).ifPresent(machine -> outcomes.collect(id, machine));
    }

    public Optional<Activity> activity(SandboxId id) {
        return Optional.ofNullable(vms.get(id)).map(LiveVm::activity);
    }

    public void forEach(BiConsumer<SandboxId, Machine> step) {
        vms.forEach((id, vm) -> step.accept(id, vm.machine));
    }

    public boolean isEmpty() {
        return vms.isEmpty();
    }

    /** Calls the listener after a sandbox has got a VM here, or lost it. The listener must not block. */
    public void watch(Consumer<SandboxId> listener) {
        listeners.add(listener);
    }

    /** Connects the machine's network and lets calls reach it. The catalog must already name it as the sandbox's. */
    void put(SandboxId id, Machine machine) {
        networks.connect(id, machine);
        machine.onOomKill(detail -> Thread.startVirtualThread(() -> PeriodicJob.runAndLogFailure(
                "recording that sandbox %s ran out of memory".formatted(id),
                () -> Cause.of(Cause.Type.GUEST).run(() -> events.record(id.value(), "out_of_memory", detail)))));
        vms.put(id, new LiveVm(machine, new Activity()));
        listeners.forEach(listener -> listener.accept(id));
    }

    /** Commits a change that gives a sandbox a new machine, and its size. If the commit fails, the machine is destroyed. */
    void install(StatusChange change, Machine machine) {
        try (var undo = new Undo()) {
            undo.add(machine::destroy);
            statuses.commit(change.withSpec(Sandbox.withSize(change.row().spec(), machine.size())));
            put(SandboxId.of(change.row()), machine);
            undo.dismiss();
        }
    }

    Optional<Machine> remove(SandboxId id) {
        lastEndedAt = clock.instant();
        endedInUseAt
                .values()
                .removeIf(endedAt -> endedAt.plus(ENDED_IN_USE_RETENTION).isBefore(clock.instant()));
        if (activity(id).filter(Activity::isInUse).isPresent()) {
            endedInUseAt.put(id, clock.instant());
        }
        LiveVm removed = vms.remove(id);
        listeners.forEach(listener -> listener.accept(id));
        return Optional.ofNullable(removed).map(LiveVm::machine);
    }

    boolean recentlyEndedInUse(SandboxId id) {
        Instant endedAt = endedInUseAt.get(id);
        return endedAt != null && endedAt.plus(ENDED_IN_USE_RETENTION).isAfter(clock.instant());
    }

    boolean hadAnyVmWithin(Duration time) {
        return !vms.isEmpty() || lastEndedAt.plus(time).isAfter(clock.instant());
    }

    Sandbox sandbox(SandboxId id) {
        return Sandbox.describe(row(id));
    }

    /** Reads the row, after recording a crash of its VM if there was one. The caller must hold the sandbox's lock. */
    public SandboxRow current(SandboxId id) {
        recordCrash(id);
        return requireHere(row(id));
    }

    /** Returns the row, or fails if another host holds the sandbox's VM or disk. */
    SandboxRow requireHere(SandboxRow row) {
        SandboxState state = SandboxState.of(row.status());
        if (state != SandboxState.SUSPENDED && state != SandboxState.LOST && !table.isOwn(row)) {
            throw SandboxTable.moved(row.id());
        }
        if (state == SandboxState.LOST && table.isOwn(row)) {
            throw Lease.expiredError();
        }
        return row;
    }

    /** Like {@link #current}, but refuses the operation unless the sandbox's status allows the transition. */
    SandboxRow require(SandboxId id, String operation, Transition transition) {
        SandboxRow row = current(id);
        if (!transition.isAllowedFrom(row.status())) {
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

    /** Marks the sandbox as failed if its VM has ended. The caller must hold the sandbox's lock. */
    public void recordCrash(SandboxId id) {
        machine(id).filter(machine -> !machine.isAlive()).ifPresent(machine -> {
            Optional<SandboxRow> row = rowNaming(id, machine);
            // A request may be the first to notice, but it isn't the cause.
            row.map(own -> StatusChange.of(own, Transition.FAIL, new Failed(machine.id(), machine.failure())))
                    .ifPresent(change -> Cause.of(Cause.Type.CRASH).run(() -> statuses.commit(change)));
            remove(id);
            if (row.isPresent()) {
                machine.end();
            } else {
                machine.destroy();
            }
        });
    }

    /** Ends a VM that no row names. It doesn't take the lock, which an operation that is stuck on the VM may hold. */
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
