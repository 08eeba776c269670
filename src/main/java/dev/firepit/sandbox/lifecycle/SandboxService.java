package dev.firepit.sandbox.lifecycle;

import dev.firepit.base.catalog.Page;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.sandbox.SandboxTable;
import dev.firepit.base.catalog.sandbox.SandboxUpdates;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.CheckpointDeletion;
import dev.firepit.sandbox.RequestLimits;
import dev.firepit.sandbox.Sandbox;
import dev.firepit.sandbox.SandboxId;
import dev.firepit.sandbox.SandboxRequest;
import dev.firepit.sandbox.SandboxState;
import dev.firepit.sandbox.SandboxUpdate;
import dev.firepit.sandbox.recording.HistoryLog;
import dev.firepit.tenant.quotas.StorageMeter;
import jakarta.inject.Singleton;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Creates, finds, opens and deletes sandboxes. */
@Singleton
public final class SandboxService {
    /** The conditions of a listing. An empty list of states matches every state. */
    public record Filter(
            Map<String, String> labels,
            List<SandboxState> states,
            Optional<String> template,
            Optional<String> lineage,
            Optional<Instant> createdFrom,
            boolean newestFirst) {
        public Filter(Map<String, String> labels, List<SandboxState> states) {
            this(labels, states, Optional.empty(), Optional.empty(), Optional.empty(), false);
        }
    }

    private final SandboxTable table;
    private final LiveSandboxes live;
    private final SandboxCreator creator;
    private final LifecycleService lifecycle;
    private final StartAfterBoot startAfterBoot;
    private final NetworkService networks;
    private final SandboxUpdates updates;
    private final SandboxDeleter deleter;
    private final HistoryLog history;
    private final StorageMeter storage;
    private final Clock clock;

    SandboxService(
            SandboxTable table,
            LiveSandboxes live,
            SandboxCreator creator,
            LifecycleService lifecycle,
            StartAfterBoot startAfterBoot,
            NetworkService networks,
            SandboxUpdates updates,
            SandboxDeleter deleter,
            HistoryLog history,
            StorageMeter storage,
            Clock clock) {
        this.table = table;
        this.live = live;
        this.creator = creator;
        this.lifecycle = lifecycle;
        this.startAfterBoot = startAfterBoot;
        this.networks = networks;
        this.updates = updates;
        this.deleter = deleter;
        this.history = history;
        this.storage = storage;
        this.clock = clock;
    }

    /** Returns once the sandbox takes commands. A repeat under the same key returns the same sandbox. */
    public Sandbox create(TenantId tenant, SandboxRequest request, Optional<String> idempotencyKey) {
        return startAfterBoot.awaitReady(idempotencyKey
                .map(key -> creator.createOnce(tenant, request, key))
                .orElseGet(() -> creator.create(tenant, request, null)));
    }

    public Sandbox get(SandboxId id) {
        return live.sandbox(id);
    }

    public Page<Sandbox> list(TenantId tenant, Filter filter, Optional<String> cursor, int limit) {
        RequestLimits.checkLabels(filter.labels);
        List<String> states = filter.states.containsAll(List.of(SandboxState.values()))
                ? List.of()
                : filter.states.stream().map(SandboxState::wireName).toList();
        var columns = new SandboxTable.Filter(
                filter.labels, states, filter.template, filter.lineage, filter.createdFrom, filter.newestFirst);
        return Page.fetch(
                cursor,
                limit,
                (after, count) -> table.list(tenant, columns, after, count).stream()
                        .map(Sandbox::describe)
                        .toList(),
                sandbox -> sandbox.id().value());
    }

    public boolean isRunning(SandboxId id) {
        return live.machine(id)
                .filter(machine -> machine.isAlive() && !machine.isPaused())
                .isPresent();
    }

    /** Whether its VM went away under an open call or stream within the last few seconds. */
    public boolean recentlyEndedInUse(SandboxId id) {
        return live.recentlyEndedInUse(id);
    }

    /**
     * Finds a sandbox's tenant, for requests that carry the sandbox's own token instead of an API key. For an unknown
     * id, the result matches no sandbox.
     */
    public SandboxId locate(String id) {
        return new SandboxId(table.tenantOf(id).orElse(TenantId.EVERYONE), id);
    }

    /** The ids of all tenants' sandboxes. */
    public List<String> ids() {
        return table.ids();
    }

    /** Doesn't wait for an operation that is under way. Returns the sandbox as the update left it. */
    public Sandbox update(SandboxId id, SandboxUpdate update) {
        if (update.changesLabels()) {
            // Each change adds a record of usage, which is kept for months.
            storage.requireWithinQuota(id.tenant());
        }
        if (update.changesPolicy()) {
            live.activity(id).ifPresent(Activity::touch);
        }
        return updates.edit(id.tenant(), id.value(), row -> update.editOf(row, clock.instant()))
                .map(Sandbox::of)
                .orElseThrow(() -> LiveSandboxes.notFound(id));
    }

    /** Wakes the sandbox if its policy says so. It counts as in use until the result is closed. */
    public SandboxAccess open(SandboxId id) {
        return open(id, true);
    }

    /** With {@code mayWake} false, this fails for a sandbox that isn't running, whatever its policy says. */
    public SandboxAccess open(SandboxId id, boolean mayWake) {
        boolean hadVm = live.machine(id).isPresent();
        SandboxAccess access = openLocked(id, mayWake);
        if (!hadVm) {
            // This call may have woken it by a boot.
            try (var undo = new Undo()) {
                undo.add(access::close);
                var _ = startAfterBoot.awaitReady(access.sandbox());
                undo.dismiss();
            }
        }
        return access;
    }

    private SandboxAccess openLocked(SandboxId id, boolean mayWake) {
        try (var _ = live.lock(id)) {
            Sandbox sandbox = mayWake ? lifecycle.wakeIfPolicyAllows(id) : Sandbox.of(live.current(id));
            if (sandbox.state() != SandboxState.RUNNING) {
                throw LiveSandboxes.wrongState(sandbox, "use");
            }
            Activity activity = live.activity(id).orElseThrow();
            activity.begin();
            return new SandboxAccess(
                    sandbox, live.requireMachine(id).guest(), networks.environment(sandbox), history, activity::end);
        }
    }

    /** Its automatic checkpoints go with it, unless they are marked as kept. */
    public void delete(SandboxId id) {
        var _ = delete(id, CheckpointDeletion.AUTOMATIC);
    }

    /** Returns how many checkpoints went with it. */
    public int delete(SandboxId id, CheckpointDeletion checkpoints) {
        return deleter.deleteIf(id, _ -> true, checkpoints.retentions())
                .orElseThrow(() -> LiveSandboxes.notFound(id))
                .checkpointSnapshots()
                .size();
    }

    /** Skips the sandboxes that aren't {@code here}, since their own hosts must delete them. */
    public List<SandboxId> deleteByLabels(TenantId tenant, Map<String, String> labels, Predicate<Sandbox> here) {
        if (labels.isEmpty()) {
            throw FirepitException.invalid("label", "give at least one, as label=name=value");
        }
        var deleted = new ArrayList<SandboxId>();
        Optional<String> cursor = Optional.empty();
        do {
            Page<Sandbox> page = list(tenant, new Filter(labels, List.of()), cursor, Page.MAX_ITEMS);
            page.items().stream()
                    .filter(here)
                    .map(Sandbox::id)
                    .filter(this::deleteIfPresent)
                    .forEach(deleted::add);
            cursor = Optional.ofNullable(page.next());
        } while (cursor.isPresent());
        return deleted;
    }

    private boolean deleteIfPresent(SandboxId id) {
        return deleter.deleteIf(id, _ -> true, CheckpointDeletion.AUTOMATIC.retentions())
                .isPresent();
    }

    /** Breaks off every call and stream to a guest. */
    public void disconnectAll() {
        live.forEach((_, machine) -> machine.guest().disconnect());
    }

    /** Whether any sandbox has had a VM within this time. */
    public boolean wereActiveWithin(Duration time) {
        return live.hadAnyVmWithin(time);
    }
}
