package dev.firepit.sandbox.upkeep;

import dev.firepit.base.catalog.sandbox.SandboxChanges;
import dev.firepit.base.catalog.sandbox.SandboxRow;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.concurrent.Lease;
import dev.firepit.base.concurrent.Trigger;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.lifecycle.Activity;
import dev.firepit.sandbox.lifecycle.LiveSandboxes;
import dev.firepit.vm.machine.Machine;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Keeps the deadlines of the lifecycle policies in memory, and calls {@link PolicyEnforcer} when one has passed. That
 * reads the row again, so an outdated deadline can delay a step but never cause one.
 */
@Singleton
public final class PolicyScheduler {
    /** The changes and the deadlines within this time share one pass. */
    private static final Duration MIN_WAIT = Duration.ofMillis(500);

    private static final int ROWS_PER_QUERY = 500;

    private record Scheduled(PolicyDeadline deadline, Machine machine, Activity activity) {}

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final PolicyEnforcer enforcer;
    private final UpkeepScheduler upkeep;
    private final Lease lease;
    private final Trigger trigger = new Trigger();
    private final Set<SandboxId> changed = ConcurrentHashMap.newKeySet();
    private final Set<SandboxId> applying = ConcurrentHashMap.newKeySet();

    /** Only the job's thread uses it. */
    private final Map<SandboxId, Scheduled> scheduled = new HashMap<>();

    PolicyScheduler(
            SandboxTable table,
            SandboxChanges changes,
            LiveSandboxes live,
            PolicyEnforcer enforcer,
            UpkeepScheduler upkeep,
            Lease lease) {
        this.table = table;
        this.live = live;
        this.enforcer = enforcer;
        this.upkeep = upkeep;
        this.lease = lease;
        changes.watch((tenant, id) -> reread(new SandboxId(tenant, id)));
        live.watch(this::reread);
    }

    /** Is due when {@link #startDue} must be called. */
    public Trigger trigger() {
        return trigger;
    }

    /** Has the next pass read the policy of every sandbox that has a VM here. */
    public void rereadAll() {
        live.forEach((id, _) -> reread(id));
    }

    private void reread(SandboxId id) {
        changed.add(id);
        trigger.fireWithin(MIN_WAIT);
    }

    /** Only one thread may call it. */
    public void startDue() {
        if (!lease.isHeld()) {
            trigger.fireWithin(MIN_WAIT);
            return;
        }
        List<SandboxId> ids = List.copyOf(changed);
        for (int from = 0; from < ids.size(); from += ROWS_PER_QUERY) {
            read(ids.subList(from, Math.min(ids.size(), from + ROWS_PER_QUERY)));
        }
        long waitNanos = Long.MAX_VALUE;
        for (var entry : scheduled.entrySet()) {
            waitNanos = Math.min(
                    waitNanos, startIfDue(entry.getKey(), entry.getValue()).toNanos());
        }
        if (!scheduled.isEmpty()) {
            trigger.fireWithin(Duration.ofNanos(Math.max(waitNanos, MIN_WAIT.toNanos())));
        }
    }

    private void read(List<SandboxId> ids) {
        try (var undo = new Undo()) {
            // Forget them before the query, so that a change during it leads to another.
            ids.forEach(changed::remove);
            undo.add(() -> changed.addAll(ids));
            List<SandboxRow> rows =
                    table.withPolicyAmong(ids.stream().map(SandboxId::value).toList());
            ids.forEach(scheduled::remove);
            rows.forEach(this::schedule);
            undo.dismiss();
        }
    }

    private void schedule(SandboxRow row) {
        var id = SandboxId.of(row);
        Optional<Machine> machine = live.machine(id);
        Optional<Activity> activity = live.activity(id);
        if (machine.isEmpty() || activity.isEmpty()) {
            return;
        }
        try {
            Sandbox sandbox = Sandbox.of(row);
            PolicyDeadline.of(sandbox.policy(), sandbox.state() == SandboxState.RUNNING)
                    .ifPresent(deadline -> scheduled.put(id, new Scheduled(deadline, machine.get(), activity.get())));
        } catch (FirepitException damaged) {
            // The policy of a damaged row isn't applied, and the sandbox itself reports the damage.
        }
    }

    /** Returns how long the sandbox can be left alone. */
    private Duration startIfDue(SandboxId id, Scheduled sandbox) {
        // A step's own work must not be sampled as use, and a sample in a capture's pause would hide real use.
        boolean sampled = sandbox.deadline.needsSamples();
        if (applying.contains(id) || (sampled && sandbox.machine.isPaused())) {
            return MIN_WAIT;
        }
        Activity activity = sandbox.activity;
        if (sampled) {
            enforcer.sample(id, sandbox.machine, activity);
        }
        Duration left =
                sandbox.deadline.timeLeft(sampled ? activity.idle() : activity.sinceUse(), activity.sinceCheckpoint());
        if (!left.isPositive()) {
            apply(id);
        }
        return sampled && left.compareTo(Activity.SAMPLE_INTERVAL) > 0 ? Activity.SAMPLE_INTERVAL : left;
    }

    private void apply(SandboxId id) {
        upkeep.start("applying the policy of sandbox " + id, () -> {
            applying.add(id);
            try {
                enforcer.apply(id);
            } finally {
                applying.remove(id);
            }
        });
    }
}
