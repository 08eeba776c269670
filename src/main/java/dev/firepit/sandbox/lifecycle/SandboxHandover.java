package dev.firepit.sandbox.lifecycle;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** Turns a sandbox into a snapshot that another host of a fleet can take over, between two of its calls if it can. */
@Singleton
public final class SandboxHandover {
    /** New calls wait no longer than this for the open ones. */
    private static final Duration HOLD = Duration.ofSeconds(2);
    /** Lets a call that has just been let through reach the sandbox. */
    private static final Duration STEP = Duration.ofMillis(100);

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final SandboxCapturer capturer;
    private final MachineService machines;
    private final Map<String, CompletableFuture<Boolean>> leaving = new ConcurrentHashMap<>();

    SandboxHandover(SandboxTable table, LiveSandboxes live, SandboxCapturer capturer, MachineService machines) {
        this.table = table;
        this.live = live;
        this.capturer = capturer;
        this.machines = machines;
    }

    /** Waits while the sandbox is being parked. Call it before looking where the sandbox is. */
    public void await(String id) {
        Optional.ofNullable(leaving.get(id)).ifPresent(CompletableFuture::join);
    }

    /** Returns its row once it is suspended, or nothing while it is in use and {@code breakOff} is false. */
    public Optional<SandboxRow> park(SandboxId id, boolean breakOff) {
        var over = new CompletableFuture<Boolean>();
        leaving.put(id.value(), over);
        try {
            if (!awaitQuiet(id) && !breakOff) {
                return Optional.empty();
            }
            try (var _ = live.turn(id)) {
                SandboxRow row = live.current(id);
                switch (SandboxState.of(row.status().state())) {
                    case RUNNING, PAUSED -> parkMemory(row);
                    case STOPPED, FAILED -> parkDisk(row);
                    case SUSPENDED, LOST -> {}
                }
                return Optional.of(live.row(id))
                        .filter(parked -> parked.status().snapshot() != null);
            }
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        } finally {
            leaving.remove(id.value());
            over.complete(true);
        }
    }

    private boolean awaitQuiet(SandboxId id) {
        Optional<Activity> activity = live.activity(id);
        for (long step = 0; activity.isPresent() && step < HOLD.dividedBy(STEP); step++) {
            LockSupport.parkNanos(STEP.toNanos());
            if (!activity.get().isInUse()) {
                return true;
            }
        }
        return activity.isEmpty();
    }

    private void parkMemory(SandboxRow row) {
        var id = SandboxId.of(row);
        Machine machine = live.held(id);
        try (var undo = new Undo()) {
            GuestPause.hold(machine, undo);
            try (var pin = capturer.full(id, "move", true)) {
                table.setStatus(row, Statuses.parked(pin.id(), row.status()));
            }
            undo.dismiss();
        }
        live.remove(id);
        machine.destroy();
    }

    private void parkDisk(SandboxRow row) {
        try (var pin = capturer.disk(SandboxId.of(row), true)) {
            table.setStatus(row, Statuses.suspended(pin.id()));
        }
        machines.discard(requireNonNull(row.status().machine()));
    }
}
