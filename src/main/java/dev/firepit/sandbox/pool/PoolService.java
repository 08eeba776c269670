package dev.firepit.sandbox.pool;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.VMM_FAULT;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.catalog.tenant.TenantUsage;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.base.host.Store;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.base.telemetry.Meters.Phase;
import dev.firepit.sandbox.template.StartCommandRunner;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.DeadConnectionResetter;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.machine.MemoryBudget;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Hands out VMs of a template: a warm one if there is one, else one restored now. */
@Singleton
public final class PoolService {
    private static final int MAX_USE_CHECK_MILLIS = 60_000;

    public record Key(TemplateReference reference, VmSize size) {}

    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final StartCommandRunner startCommands;
    private final TenantUsage usage;
    private final MachineService machines;
    private final MemoryBudget budget;
    private final int min;
    private final int max;
    private final Duration window;
    private final StartQueue queue;
    private final Store store;
    private final Meters meters;
    private final QuotaService quotas;
    private final Map<Key, Pool> pools = new ConcurrentHashMap<>();
    private final ExecutorService preparations = Executors.newVirtualThreadPerTaskExecutor();
    private final AtomicInteger createsInProgress = new AtomicInteger();

    /**
     * Held while a warm VM is being made, so that a create that lacks memory can wait for that VM and then evict it.
     */
    private final ReentrantLock fillLock = new ReentrantLock(true);

    PoolService(
            Settings settings,
            TemplateService templates,
            TemplateSnapshots snapshots,
            StartCommandRunner startCommands,
            TenantUsage usage,
            MachineService machines,
            MemoryBudget budget,
            StartQueue queue,
            Store store,
            Meters meters,
            QuotaService quotas) {
        this.templates = templates;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.usage = usage;
        this.machines = machines;
        this.budget = budget;
        this.min = settings.pool().min();
        this.max = settings.pool().max();
        this.window = settings.pool().window();
        this.queue = queue;
        this.store = store;
        this.meters = meters;
        this.quotas = quotas;
    }

    /** Makes the default template if it is missing. */
    public void prepareDefault() {
        pinSnapshot(TenantId.DEFAULT, templates.base(), VmSize.DEFAULT).close();
    }

    /** The pool bounds for a tag: its own if it has any, or else the server's defaults. */
    public TemplateService.PoolSize sizeOf(TemplateReference reference) {
        return templates
                .tagged(reference)
                .flatMap(TemplateService.Tagged::pool)
                .orElseGet(() ->
                        new TemplateService.PoolSize(reference.name().equals(TemplateService.BASE) ? min : 0, max));
    }

    public int defaultMax() {
        return max;
    }

    /** How many creates have found a warm VM. */
    public long hits() {
        return meters.poolHits();
    }

    public int countAll() {
        return pools.values().stream().mapToInt(Pool::size).sum();
    }

    /** How many VMs are warm, by tag and size. */
    public Map<Key, Integer> counts() {
        var counts = new HashMap<Key, Integer>();
        pools.forEach((key, pool) -> counts.put(key, pool.size()));
        return counts;
    }

    public boolean hasWarm(Template template, VmSize size) {
        Pool pool = pools.get(new Key(template.reference(), size));
        return pool != null && pool.size() > 0;
    }

    /** How many VMs of a tag are warm now, at any size. */
    public int count(TemplateReference reference) {
        return pools.entrySet().stream()
                .filter(pool -> pool.getKey().reference.equals(reference))
                .mapToInt(pool -> pool.getValue().size())
                .sum();
    }

    /** Counts the warm VMs at a moment when none is being made or destroyed. */
    public int settledCount(Template template, VmSize size) {
        Pool pool = pool(template, size);
        fillLock.lock();
        try {
            return pool.size();
        } finally {
            fillLock.unlock();
        }
    }

    /** Returns a running VM that has never been used, reset to this identity. */
    public Machine take(TenantId tenant, Template template, VmSize size, GuestIdentity identity) {
        try {
            return takeOnce(tenant, template, size, identity);
        } catch (FirepitException e) {
            // A damaged snapshot would fail every create of this template, and making it again costs only a boot.
            if ((e.code() == VMM_FAULT || e.code() == SNAPSHOT_DAMAGED) && snapshots.evictIfDamaged(template, size)) {
                return takeOnce(tenant, template, size, identity);
            }
            throw e;
        }
    }

    private Machine takeOnce(TenantId tenant, Template template, VmSize size, GuestIdentity identity) {
        try (var source = meters.time(Phase.TEMPLATE, () -> pinSnapshot(tenant, template, size))) {
            Pool pool = pool(template, size);
            if (template.startsPerSandbox()) {
                return takeStarted(tenant, pool, template, source.snapshot(), identity);
            }
            createsInProgress.incrementAndGet();
            try {
                Optional<Machine> woken = pool.take(template)
                        .flatMap(warm -> meters.time(Phase.WAKE, () -> wake(warm.machine(), identity)));
                meters.recordPoolTake(woken.isPresent());
                Machine machine = woken.orElseGet(() -> restore(
                        tenant, source.snapshot(), Phase.RESET, cold -> cold.initialize(Optional.of(identity))));
                if (template.mayHoldConnections()) {
                    DeadConnectionResetter.reset(machine);
                }
                pool.noteCreate();
                return machine;
            } finally {
                createsInProgress.decrementAndGet();
            }
        }
    }

    /**
     * Takes a VM whose start command has run. That can take minutes, so unlike other creates it doesn't pause filling.
     */
    private Machine takeStarted(
            TenantId tenant, Pool pool, Template template, Snapshot snapshot, GuestIdentity identity) {
        Optional<Pool.Warm> taken = pool.take(template);
        // Record the create first, so that the VM for the next create starts in parallel with this one.
        pool.noteCreate();
        Optional<Machine> woken = taken.map(warm -> meters.time(Phase.START, () -> awaitStart(warm)))
                .flatMap(warm -> meters.time(Phase.WAKE, () -> wake(warm, identity)));
        meters.recordPoolTake(woken.isPresent());
        return woken.orElseGet(() -> restore(tenant, snapshot, Phase.START, cold -> {
            startCommands.runForSandbox(cold, template);
            cold.guest().reset(Optional.of(identity));
        }));
    }

    /** Waits for a VM that is still starting, since it will be ready sooner than a new one would. */
    private static Machine awaitStart(Pool.Warm warm) {
        try (var undo = new Undo()) {
            undo.add(warm.machine()::destroy);
            warm.started().get();
            undo.dismiss();
            return warm.machine();
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof FirepitException known ? known : new IllegalStateException(e);
        }
    }

    /**
     * Pins the template's snapshot. If the snapshot must be made first, warm VMs are evicted as needed for its memory.
     */
    public TemplateSnapshots.PinnedSnapshot pinSnapshot(TenantId tenant, Template template, VmSize size) {
        Supplier<TemplateSnapshots.PinnedSnapshot> lend = () -> snapshots.pinSnapshot(template, size);
        return snapshots.isReady(template, size) ? evictingAsNeeded(lend) : startQueued(tenant, lend);
    }

    private Pool pool(Template template, VmSize size) {
        return pools.computeIfAbsent(
                new Key(template.reference(), size), _ -> new Pool(new PoolTarget(0, max, window)));
    }

    private static Optional<Machine> wake(Machine machine, GuestIdentity identity) {
        try {
            machine.resume();
            machine.guest().reset(Optional.of(identity));
            return Optional.of(machine);
        } catch (FirepitException e) {
            PeriodicJob.logFailure("a warm VM didn't wake", e);
            machine.destroy();
            return Optional.empty();
        }
    }

    private Machine restore(TenantId tenant, Snapshot snapshot, Phase phase, Consumer<Machine> prepare) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(
                    startQueued(tenant, () -> meters.time(Phase.RESTORE, () -> machines.restorePersistent(snapshot))),
                    Machine::destroy);
            meters.run(phase, () -> prepare.accept(machine));
            undo.dismiss();
            return machine;
        }
    }

    /**
     * Waits in the tenant's start queue, and then runs a step that starts a VM. Warm VMs are evicted if it lacks
     * memory.
     */
    public <T> T startQueued(TenantId tenant, Supplier<T> step) {
        try (var _ = meters.time(Phase.QUEUE, () -> queue.acquire(tenant))) {
            return evictingAsNeeded(step);
        }
    }

    /** Runs the step, evicting one warm VM and retrying each time that it fails for lack of memory. */
    private <T> T evictingAsNeeded(Supplier<T> step) {
        while (true) {
            try {
                return step.get();
            } catch (FirepitException e) {
                if (e.code() != NO_CAPACITY || !evictOne()) {
                    throw e;
                }
            }
        }
    }

    private boolean evictOne() {
        fillLock.lock();
        try {
            // Make every pool back off, so that none takes the freed memory before the sandbox does.
            pools.values().forEach(Pool::noteFailure);
            Optional<Machine> victim = pools.values().stream()
                    .max(Comparator.comparingInt(Pool::held))
                    .flatMap(Pool::takeAny);
            victim.ifPresent(Machine::destroy);
            return victim.isPresent();
        } finally {
            fillLock.unlock();
        }
    }

    /** How often {@link #noteTemplatesInUse} must be called so that no pool's target expires between calls. */
    public int useCheckMillis() {
        return (int) Math.min(window.toMillis() / 4, MAX_USE_CHECK_MILLIS);
    }

    /** Keeps one VM warm for each template with a per-sandbox start command, while it has a sandbox in memory here. */
    public void noteTemplatesInUse() {
        for (TenantUsage.TemplateUse use : usage.templatesInUse()) {
            var size = new VmSize(use.cpus(), use.memoryMib(), use.diskMib());
            TemplateReference.tryParse(use.tenant(), use.template())
                    .flatMap(templates::find)
                    .filter(Template::startsPerSandbox)
                    .ifPresent(template -> {
                        pool(template, size).noteUse();
                        snapshots.noteUse(template, size);
                    });
        }
    }

    /** Runs one round of filling, which moves each pool one VM toward its target. */
    public void refill() {
        if (pools.values().stream().anyMatch(pool -> pool.held() > 0) && budget.isLow()) {
            evictOne();
        }
        for (TemplateService.Tagged tag : templates.all()) {
            if (sizeOf(tag.template().reference()).min() > 0) {
                pool(tag.template(), tag.template().size());
            }
        }
        // Undo runs every step even if one throws, so one pool's failure doesn't skip the others.
        try (var steps = new Undo()) {
            pools.forEach((key, pool) -> steps.add(() -> refill(key, pool)));
        }
    }

    private void refill(Key key, Pool pool) {
        fillLock.lock();
        try {
            Optional<Template> template = templates.find(key.reference);
            if (template.isEmpty()) {
                pool.takeAny().ifPresentOrElse(Machine::destroy, () -> pools.remove(key));
                return;
            }
            TemplateService.PoolSize bounds = sizeOf(key.reference);
            pool.setBounds(key.size.equals(template.get().size()) ? bounds.min() : 0, bounds.max());
            pool.takeUnwanted(template.get()).ifPresent(Machine::destroy);
            // Don't compete for the CPUs with creates that are in progress.
            if (pool.needsFilling()
                    && 2 * createsInProgress.get() < HostInfo.cpus()
                    && !store.isBelowFloor()
                    && isWithinQuota(key)) {
                if (snapshots.isReady(template.get(), key.size)) {
                    fill(pool, template.get(), key.size);
                } else {
                    prepareInBackground(pool, template.get(), key.size);
                }
            }
        } finally {
            fillLock.unlock();
        }
    }

    private boolean isWithinQuota(Key more) {
        TenantId tenant = more.reference.tenant();
        long heldMib = pools.entrySet().stream()
                .filter(pool -> pool.getKey().reference.tenant().equals(tenant))
                .mapToLong(pool ->
                        (long) pool.getValue().held() * pool.getKey().size.memoryMib())
                .sum();
        return quotas.allowsWarm(tenant, heldMib + more.size.memoryMib());
    }

    private void fill(Pool pool, Template template, VmSize size) {
        try (var undo = new Undo()) {
            undo.add(pool::noteFailure);
            Machine machine;
            try (var source = snapshots.pinSnapshot(template, size)) {
                machine = undo.add(machines.restorePersistent(source.snapshot()), Machine::destroy);
            }
            if (template.startsPerSandbox()) {
                startInBackground(pool, template, machine);
            } else {
                PageWarmer.warm(machine, template);
                pool.add(machine, template, CompletableFuture.completedFuture(true));
                pool.noteFilled();
            }
            undo.dismiss();
        } catch (FirepitException e) {
            if (e.code() != NO_CAPACITY) {
                throw e;
            }
        }
    }

    /** Runs the start command. The VM is in the pool meanwhile, so a create can wait for it, or evict it for memory. */
    private void startInBackground(Pool pool, Template template, Machine machine) {
        var started = new CompletableFuture<Boolean>();
        pool.add(machine, template, started);
        preparations.execute(() -> {
            try {
                startCommands.runForSandbox(machine, template);
                machine.pause();
                pool.noteFilled();
                started.complete(true);
            } catch (RuntimeException | Error e) {
                // A create may be waiting for this VM.
                started.completeExceptionally(e);
                if (pool.removeFailed(machine)) {
                    PeriodicJob.logFailure("starting a warm VM", e);
                    machine.destroy();
                }
            }
        });
    }

    /**
     * Makes the template's snapshot on another thread, since a boot can take minutes and would delay the other pools.
     */
    private void prepareInBackground(Pool pool, Template template, VmSize size) {
        pool.setPreparing(true);
        preparations.execute(() -> {
            try {
                snapshots.pinSnapshot(template, size).close();
            } catch (RuntimeException | Error e) {
                pool.noteFailure();
                PeriodicJob.logFailure("booting the template " + template.reference(), e);
            } finally {
                pool.setPreparing(false);
            }
        });
    }

    /** Destroys every warm VM. The job that fills the pools must have stopped. */
    public void drain() {
        while (evictOne()) {
            // One at a time.
        }
        preparations.shutdownNow();
        preparations.close();
    }
}
