package dev.firepit.sandbox.pool;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;
import static dev.firepit.base.error.ErrorCode.SNAPSHOT_DAMAGED;
import static dev.firepit.base.error.ErrorCode.VMM_FAULT;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.concurrent.TriggeredJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.base.telemetry.Meters;
import dev.firepit.base.telemetry.Meters.Phase;
import dev.firepit.sandbox.template.StartCommandRunner;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.agent.GuestIdentity;
import dev.firepit.vm.machine.DeadConnectionResetter;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import dev.firepit.vm.snapshot.Snapshot;
import dev.firepit.vm.vmm.VmSize;
import jakarta.inject.Singleton;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Hands out VMs of a template: a warm one if there is one, else one restored now. */
@Singleton
public final class PoolService {
    private final WarmPools pools;
    private final PoolFiller filler;
    private final WarmVmStarter starter;
    private final StartCommandDemand demand;
    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final StartCommandRunner startCommands;
    private final MachineService machines;
    private final StartQueue queue;
    private final Meters meters;

    PoolService(
            WarmPools pools,
            PoolFiller filler,
            WarmVmStarter starter,
            StartCommandDemand demand,
            TemplateService templates,
            TemplateSnapshots snapshots,
            StartCommandRunner startCommands,
            MachineService machines,
            StartQueue queue,
            Meters meters) {
        this.pools = pools;
        this.filler = filler;
        this.starter = starter;
        this.demand = demand;
        this.templates = templates;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.machines = machines;
        this.queue = queue;
        this.meters = meters;
    }

    /** Makes the default template if it is missing. */
    public void prepareDefault() {
        pinSnapshot(TenantId.DEFAULT, templates.base(), VmSize.DEFAULT).close();
    }

    /** Starts to fill the pools. Returns the step that stops that, and waits for the restores that are under way. */
    public Runnable startFilling() {
        filler.start();
        machines.monitor().onExit(filler::replaceDead);
        TriggeredJob checks = demand.start();
        return () -> {
            checks.close();
            filler.stop();
        };
    }

    /** The pool bounds for a tag: its own if it has any, or else the server's defaults. */
    public TemplateService.PoolSize sizeOf(TemplateReference reference) {
        return filler.sizeOf(reference);
    }

    public int defaultMax() {
        return pools.limits().max();
    }

    /** How many creates have found a warm VM. */
    public long hits() {
        return meters.poolHits();
    }

    public int countAll() {
        return pools.all().stream().mapToInt(Pool::size).sum();
    }

    /** How many VMs are warm, by tag and size. */
    public Map<PoolKey, Integer> counts() {
        return pools.all().stream().collect(Collectors.toMap(Pool::key, Pool::size, Integer::sum));
    }

    public boolean hasWarm(Template template, VmSize size) {
        return pools.find(new PoolKey(template.reference(), size))
                .filter(pool -> pool.size() > 0)
                .isPresent();
    }

    /** How many VMs of a tag are warm now, at any size. */
    public int count(TemplateReference reference) {
        return pools.all().stream()
                .filter(pool -> pool.key().reference().equals(reference))
                .mapToInt(Pool::size)
                .sum();
    }

    /** Counts the warm VMs at a moment when none is being made or destroyed. The pools must be filling. */
    public int settledCount(Template template, VmSize size) {
        filler.awaitDecisions();
        return pools.settledCount(new PoolKey(template.reference(), size));
    }

    /**
     * Returns a running VM that has never been used, reset to this identity.
     *
     * @param afterCreate gets the step that refills the pool, whose restore would otherwise slow the rest of the create
     */
    public Machine take(TenantId tenant, Template template, VmSize size, GuestIdentity identity, Undo afterCreate) {
        try {
            return takeOnce(tenant, template, size, identity, afterCreate);
        } catch (FirepitException e) {
            // A damaged snapshot would fail every create of this template, and making it again costs only a boot.
            if ((e.code() == VMM_FAULT || e.code() == SNAPSHOT_DAMAGED) && snapshots.evictIfDamaged(template, size)) {
                return takeOnce(tenant, template, size, identity, afterCreate);
            }
            throw e;
        }
    }

    private Machine takeOnce(
            TenantId tenant, Template template, VmSize size, GuestIdentity identity, Undo afterCreate) {
        try (var source = meters.time(Phase.TEMPLATE, () -> pinSnapshot(tenant, template, size))) {
            Pool pool = pools.findOrAdd(new PoolKey(template.reference(), size));
            starter.noteCreate();
            afterCreate.add(() -> filler.review(pool));
            return template.startsPerSandbox()
                    ? takeStarted(tenant, pool, template, source.snapshot(), identity)
                    : takeRestored(tenant, pool, template, source.snapshot(), identity);
        }
    }

    private Machine takeRestored(
            TenantId tenant, Pool pool, Template template, Snapshot snapshot, GuestIdentity identity) {
        Optional<Machine> woken = wakeIfTaken(pool.take(template), identity);
        Machine machine = woken.orElseGet(
                () -> restore(tenant, snapshot, Phase.RESET, cold -> cold.initialize(Optional.of(identity))));
        if (template.mayHoldConnections()) {
            DeadConnectionResetter.reset(machine);
        }
        pool.noteCreate();
        return machine;
    }

    /** Takes a VM whose start command has run, which can take minutes. */
    private Machine takeStarted(
            TenantId tenant, Pool pool, Template template, Snapshot snapshot, GuestIdentity identity) {
        Optional<Pool.Warm> taken = pool.take(template);
        // Record the create first, so that the VM for the next create starts in parallel with this one.
        pool.noteCreate();
        filler.review(pool);
        taken.ifPresent(warm -> meters.run(Phase.START, () -> awaitStart(warm)));
        Machine machine = wakeIfTaken(taken, identity)
                .orElseGet(() -> restore(tenant, snapshot, Phase.START, cold -> {
                    startCommands.runForSandbox(cold, template);
                    cold.guest().reset(Optional.of(identity));
                }));
        demand.keepChecking();
        return machine;
    }

    /** Waits for a VM that is still starting, since it will be ready sooner than a new one would. */
    private static void awaitStart(Pool.Warm warm) {
        try (var undo = new Undo()) {
            undo.add(warm.machine()::destroy);
            warm.started().get();
            undo.dismiss();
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

    /** Wakes the VM that was taken from the pool, if there is one, and counts the create as a hit or a miss. */
    private Optional<Machine> wakeIfTaken(Optional<Pool.Warm> taken, GuestIdentity identity) {
        Optional<Machine> woken = taken.flatMap(warm -> meters.time(Phase.WAKE, () -> wake(warm, identity)));
        meters.recordPoolTake(woken.isPresent());
        return woken;
    }

    private static Optional<Machine> wake(Pool.Warm warm, GuestIdentity identity) {
        Machine machine = warm.machine();
        try {
            machine.resume();
            if (warm.initialized()) {
                machine.guest().reset(Optional.of(identity));
            } else {
                machine.initialize(Optional.of(identity));
            }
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
            T started = evictingAsNeeded(step);
            demand.keepChecking();
            return started;
        }
    }

    /** Runs the step, evicting one warm VM and retrying each time that it fails for lack of memory. */
    private <T> T evictingAsNeeded(Supplier<T> step) {
        while (true) {
            long changesEnded = pools.changesEnded();
            try {
                return step.get();
            } catch (FirepitException e) {
                if (e.code() != NO_CAPACITY || !pools.makeRoom(changesEnded)) {
                    throw e;
                }
            }
        }
    }

    /** Evicts warm VMs in the background, for as long as the host is low on memory. */
    public void releaseMemory() {
        filler.releaseMemory();
    }

    /** Destroys every warm VM. Filling must have stopped. */
    public void drain() {
        // Undo runs every step even if one throws.
        try (var steps = new Undo()) {
            steps.add(starter::stop);
            pools.all().forEach(pool -> steps.add(() -> pools.destroy(pool, pool::takeAll, Runnable::run)));
        }
    }
}
