package dev.firepit.sandbox.lifecycle;

import static dev.firepit.sandbox.SandboxState.PAUSED;
import static dev.firepit.sandbox.SandboxState.RUNNING;
import static dev.firepit.sandbox.SandboxState.SUSPENDED;
import static java.util.Objects.requireNonNull;

import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxStatus.Suspended;
import dev.firepit.base.catalog.sandbox.SandboxStatusWriter;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.StatusChange;
import dev.firepit.base.catalog.sandbox.Transition;
import dev.firepit.base.error.FirepitException;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Turns a sandbox into a snapshot that another host of a fleet can take over, between two of its calls if it can. */
@Singleton
public final class SandboxHandover {
    /** The longest that new calls are held back while the open ones finish. */
    private static final Duration MAX_IDLE_WAIT = Duration.ofSeconds(2);

    /** Long enough for a call that has just been admitted to reach the sandbox. */
    private static final Duration POLL_INTERVAL = Duration.ofMillis(100);

    private final SandboxTable table;
    private final SandboxStatusWriter statuses;
    private final LiveSandboxes live;
    private final Suspender suspender;
    private final SandboxCapturer capturer;
    private final MachineService machines;
    private final Map<String, CountDownLatch> leaving = new ConcurrentHashMap<>();

    SandboxHandover(
            SandboxTable table,
            SandboxStatusWriter statuses,
            LiveSandboxes live,
            Suspender suspender,
            SandboxCapturer capturer,
            MachineService machines) {
        this.table = table;
        this.statuses = statuses;
        this.live = live;
        this.suspender = suspender;
        this.capturer = capturer;
        this.machines = machines;
    }

    /** Waits while the sandbox is being parked. Call it before looking up which host has the sandbox. */
    public void await(String id) {
        CountDownLatch finished = leaving.get(id);
        try {
            if (finished != null
                    && !finished.await(LiveSandboxes.SANDBOX_WAIT.max().toSeconds(), TimeUnit.SECONDS)) {
                throw LiveSandboxes.SANDBOX_WAIT.exceeded("the move of sandbox " + id);
            }
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }

    /** Returns the row once the sandbox is suspended, or nothing if it is in use and {@code force} is false. */
    public Optional<SandboxRow> park(SandboxId id, boolean force) {
        var finished = new CountDownLatch(1);
        leaving.put(id.value(), finished);
        try {
            if (!awaitIdle(id) && !force) {
                return Optional.empty();
            }
            try (var _ = live.lock(id)) {
                SandboxRow row = live.current(id);
                switch (SandboxState.of(row.status())) {
                    case RUNNING, PAUSED -> suspender.park(row, live.requireMachine(id), () -> live.remove(id));
                    case STOPPED, FAILED -> snapshotDisk(row);
                    case SUSPENDED, LOST -> {}
                }
                return Optional.of(live.row(id))
                        .filter(parked -> parked.status().snapshot() != null);
            }
        } catch (RuntimeException e) {
            throw live.explain(id, e);
        } finally {
            leaving.remove(id.value());
            finished.countDown();
        }
    }

    /** Gives a suspended sandbox to another host, unless a request has already resumed it somewhere. */
    public void assign(SandboxRow row, String host) {
        var _ = table.isOwn(row) && table.assign(row, host);
    }

    private boolean awaitIdle(SandboxId id) {
        Optional<Activity> activity = live.activity(id);
        for (long step = 0; activity.isPresent() && step < MAX_IDLE_WAIT.dividedBy(POLL_INTERVAL); step++) {
            LockSupport.parkNanos(POLL_INTERVAL.toNanos());
            if (!activity.get().isInUse()) {
                return true;
            }
        }
        return activity.isEmpty();
    }

    private void snapshotDisk(SandboxRow row) {
        try (var pin = capturer.disk(SandboxId.of(row), true)) {
            statuses.commit(StatusChange.of(row, Transition.SNAPSHOT_DISK, new Suspended(pin.id())));
        }
        machines.discard(requireNonNull(row.status().machine()));
    }
}
