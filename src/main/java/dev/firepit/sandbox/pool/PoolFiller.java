package dev.firepit.sandbox.pool;

import dev.firepit.base.catalog.ChangeNotifier;
import dev.firepit.base.catalog.TenantId;
import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.Undo;
import dev.firepit.base.store.Store;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateReference;
import dev.firepit.sandbox.template.TemplateService;
import dev.firepit.sandbox.template.TemplateService.PoolSize;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.tenant.quotas.QuotaService;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.machine.MemoryBudget;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Moves each pool to its target. One thread decides what to start and what to destroy, and leaves the work to others.
 * It wakes for an event or at a pool's deadline, and so never while all pools are idle.
 */
@Singleton
final class PoolFiller {
    private record ScheduledCheck(Instant due, Future<?> timer) {}

    private final WarmPools pools;
    private final WarmVmStarter starter;
    private final TemplateService templates;
    private final TemplateSnapshots snapshots;
    private final StartQueue queue;
    private final MemoryBudget budget;
    private final Store store;
    private final QuotaService quotas;
    private final ChangeNotifier changes;

    private final ScheduledThreadPoolExecutor decisions = new ScheduledThreadPoolExecutor(
            1, Thread.ofVirtual().name("filling the pools").factory(), new ThreadPoolExecutor.DiscardPolicy());

    /** Platform threads, because a restore blocks in the kernel, and would hold up a carrier of virtual threads. */
    private final ExecutorService workers = Executors.newThreadPerTaskExecutor(
            Thread.ofPlatform().name("pool-worker").daemon().factory());

    private final Set<Pool> awaitingReview = ConcurrentHashMap.newKeySet();
    private final AtomicBoolean releasingMemory = new AtomicBoolean();
    private volatile boolean running;

    /** The pools that want another VM, with the next to get one first. Only the deciding thread uses these maps. */
    private final SequencedMap<Pool, Template> wanting = new LinkedHashMap<>();

    private final Map<Pool, ScheduledCheck> deadlines = new HashMap<>();

    PoolFiller(
            WarmPools pools,
            WarmVmStarter starter,
            TemplateService templates,
            TemplateSnapshots snapshots,
            StartQueue queue,
            MemoryBudget budget,
            Store store,
            QuotaService quotas,
            ChangeNotifier changes) {
        this.pools = pools;
        this.starter = starter;
        this.templates = templates;
        this.snapshots = snapshots;
        this.queue = queue;
        this.budget = budget;
        this.store = store;
        this.quotas = quotas;
        this.changes = changes;
        decisions.setRemoveOnCancelPolicy(true);
        decisions.setExecuteExistingDelayedTasksAfterShutdownPolicy(false);
    }

    void start() {
        running = true;
        pools.watch(this::review);
        // The templates subscribed earlier, so they are reloaded before this runs.
        changes.subscribe(ChangeNotifier.Topic.TEMPLATES, () -> decide(this::reviewAll));
    }

    /** The pool bounds for a tag: its own if it has any, or else the server's defaults. */
    PoolSize sizeOf(TemplateReference reference) {
        return ownSize(reference)
                .orElseGet(
                        () -> new PoolSize(defaultMin(reference), pools.limits().max()));
    }

    private Optional<PoolSize> ownSize(TemplateReference reference) {
        return templates.tagged(reference).flatMap(TemplateService.Tagged::pool);
    }

    private int defaultMin(TemplateReference reference) {
        return reference.name().equals(TemplateService.BASE) ? pools.limits().min() : 0;
    }

    /** Has the pool compared with its target, because either may have changed. This returns at once. */
    void review(Pool pool) {
        if (running && awaitingReview.add(pool)) {
            decide(() -> {
                awaitingReview.remove(pool);
                reviewNow(pool);
            });
        }
    }

    /** Has the warm VMs that have died replaced. This returns at once. */
    void replaceDead() {
        decide(() -> pools.all().forEach(pool -> pools.destroy(pool, pool::takeDead, this::work)));
    }

    /** Has VMs evicted for as long as the host is low on memory. This returns at once. */
    void releaseMemory() {
        decide(() -> {
            if (pools.all().stream().anyMatch(pool -> pool.held() > 0) && !releasingMemory.getAndSet(true)) {
                work(this::evictWhileMemoryIsLow);
            }
        });
    }

    private void evictWhileMemoryIsLow() {
        try {
            while (budget.isLow() && pools.evictOne()) {
                // One at a time, since the last one may have freed enough.
            }
        } finally {
            releasingMemory.set(false);
        }
    }

    /** Waits until the events so far have been acted on. The filler must be running. */
    void awaitDecisions() {
        CompletableFuture.runAsync(() -> {}, decisions).join();
    }

    private void decide(Runnable step) {
        decisions.execute(() -> {
            if (running) {
                PeriodicJob.runAndLogFailure("filling the pools", step);
                startVms();
            }
        });
    }

    private void work(Runnable step) {
        workers.execute(() -> PeriodicJob.runAndLogFailure("filling the pools", step));
    }

    private void reviewAll() {
        for (TemplateService.Tagged tag : templates.all()) {
            TemplateReference reference = tag.template().reference();
            if (sizeOf(reference).min() > 0) {
                pools.findOrAdd(new PoolKey(reference, tag.template().size()));
            }
        }
        pools.all().forEach(this::reviewNow);
    }

    private void reviewNow(Pool pool) {
        // A late event must not fill a pool that was removed, in case its tag has been made again.
        if (!pools.contains(pool)) {
            return;
        }
        Instant now = Instant.now();
        try {
            Optional<Template> template = templates.find(pool.key().reference());
            if (template.isPresent()) {
                setBounds(pool, template.get());
                pools.destroy(pool, () -> pool.takeUnwanted(template.get()), this::work);
                wanting.put(pool, template.get());
            } else {
                wanting.remove(pool);
                pools.destroy(pool, pool::takeAll, this::work);
                pools.removeIfEmpty(pool);
            }
        } catch (RuntimeException | Error e) {
            fail(pool, e);
        }
        setDeadline(pool, now);
    }

    private void setBounds(Pool pool, Template template) {
        PoolKey key = pool.key();
        // A start command may use all of its VM's memory, whereas a VM that was only restored uses next to none.
        long hostMib = template.startsPerSandbox() ? budget.maxGuestMib() : budget.totalMib();
        PoolSize bounds = ownSize(key.reference())
                .orElseGet(() -> new PoolSize(
                        defaultMin(key.reference()),
                        pools.limits().maxFitting(hostMib, key.size().memoryMib())));
        pool.setBounds(key.size().equals(template.size()) ? bounds.min() : 0, bounds.max());
    }

    /**
     * Has the pool reviewed when time next changes its target or ends its back-off. {@code since} must be from before
     * the pool was examined, so that no change can fall between the two.
     */
    private void setDeadline(Pool pool, Instant since) {
        Optional<Instant> due = pool.nextChange(since);
        ScheduledCheck earlier = deadlines.get(pool);
        if (due.isEmpty() || (earlier != null && !earlier.due.isAfter(due.get()))) {
            return;
        }
        if (earlier != null) {
            earlier.timer.cancel(false);
        }
        Runnable expire = () -> {
            deadlines.remove(pool);
            review(pool);
        };
        long delay = Duration.between(Instant.now(), due.get()).toMillis() + 1;
        deadlines.put(pool, new ScheduledCheck(due.get(), decisions.schedule(expire, delay, TimeUnit.MILLISECONDS)));
    }

    /** Gives the pools one VM each in turn, until all have enough or the start queue has no more room. */
    private void startVms() {
        while (!wanting.isEmpty()) {
            Pool pool = wanting.firstEntry().getKey();
            Template template = wanting.firstEntry().getValue();
            Instant now = Instant.now();
            try {
                if (needsVm(pool, template)) {
                    Optional<StartQueue.Permit> permit = queue.tryAcquireSpare(() -> decide(() -> {}));
                    if (permit.isEmpty()) {
                        return;
                    }
                    if (startVm(pool, template, permit.get())) {
                        wanting.putLast(pool, template);
                        continue;
                    }
                }
            } catch (RuntimeException | Error e) {
                fail(pool, e);
            }
            wanting.remove(pool);
            setDeadline(pool, now);
        }
    }

    /** Whether the pool is short of a VM that can be restored now. If its snapshot is missing, this has it made. */
    private boolean needsVm(Pool pool, Template template) {
        if (!pool.needsFilling(
                template.startsPerSandbox() ? pools.limits().startCommandsAtOnce() : Integer.MAX_VALUE)) {
            return false;
        }
        if (store.isBelowFloor() || !isWithinQuota(pool.key())) {
            pool.noteShortage();
            return false;
        }
        if (!snapshots.isReady(template, pool.key().size())) {
            starter.boot(pool, template, () -> review(pool));
            return false;
        }
        return true;
    }

    private boolean isWithinQuota(PoolKey more) {
        TenantId tenant = more.reference().tenant();
        long heldMib = pools.all().stream()
                .filter(pool -> pool.key().reference().tenant().equals(tenant))
                .mapToLong(pool ->
                        (long) pool.heldOrRestoring() * pool.key().size().memoryMib())
                .sum();
        return quotas.allowsWarm(tenant, heldMib + more.size().memoryMib());
    }

    /** Returns false if the VM must wait, because a sandbox needs the memory. */
    private boolean startVm(Pool pool, Template template, StartQueue.Permit permit) {
        try (var undo = new Undo()) {
            undo.add(permit::close);
            if (!pools.beginRestore(pool)) {
                pool.noteShortage();
                return false;
            }
            undo.add(() -> pools.endRestore(pool, Optional.empty()));
            work(() -> {
                try (permit) {
                    starter.fill(pool, template, () -> review(pool));
                }
            });
            undo.dismiss();
            return true;
        }
    }

    private static void fail(Pool pool, Throwable failure) {
        if (pool.noteFailure()) {
            PeriodicJob.logFailure("filling the pool of " + pool.key().reference(), failure);
        }
    }

    /** Stops filling, and waits for the restores that are under way. */
    void stop() {
        running = false;
        decisions.close();
        workers.close();
    }
}
