package dev.firepit.sandbox.pool;

import static dev.firepit.base.error.ErrorCode.NO_CAPACITY;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.Undo;
import dev.firepit.sandbox.template.StartCommandRunner;
import dev.firepit.sandbox.template.Template;
import dev.firepit.sandbox.template.TemplateSnapshots;
import dev.firepit.tenant.quotas.StartQueue;
import dev.firepit.vm.machine.Machine;
import dev.firepit.vm.machine.MachineService;
import jakarta.inject.Singleton;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/** Starts the VMs that {@link PoolFiller} asks for. A failure is logged, and makes the pool back off. */
@Singleton
final class WarmVmStarter {
    private final WarmPools pools;
    private final TemplateSnapshots snapshots;
    private final StartCommandRunner startCommands;
    private final MachineService machines;
    private final StartQueue queue;
    private final AtomicLong creates = new AtomicLong();

    /** Runs what can take minutes, and so must be interrupted at a shutdown. */
    private final ExecutorService preparations = Executors.newVirtualThreadPerTaskExecutor();

    WarmVmStarter(
            WarmPools pools,
            TemplateSnapshots snapshots,
            StartCommandRunner startCommands,
            MachineService machines,
            StartQueue queue) {
        this.pools = pools;
        this.snapshots = snapshots;
        this.startCommands = startCommands;
        this.machines = machines;
        this.queue = queue;
    }

    void noteCreate() {
        creates.incrementAndGet();
    }

    /**
     * Restores a VM into the pool, and ends the restore that the caller began with {@link WarmPools#beginRestore}.
     *
     * @param afterStartCommand runs when the template's start command, if it has one, has succeeded or failed
     */
    void fill(Pool pool, Template template, Runnable afterStartCommand) {
        Optional<Pool.Warm> restored = Optional.empty();
        try {
            restored = Optional.of(restore(pool, template));
        } catch (RuntimeException | Error e) {
            noteFailure(pool, "filling the pool of " + template.reference(), e);
        } finally {
            pools.endRestore(pool, restored);
        }
        restored.filter(warm -> !warm.isReady())
                .ifPresent(warm -> preparations.execute(() -> {
                    try {
                        runStartCommand(pool, template, warm);
                    } finally {
                        afterStartCommand.run();
                    }
                }));
    }

    private Pool.Warm restore(Pool pool, Template template) {
        long createsBefore = creates.get();
        try (var undo = new Undo()) {
            Machine machine;
            try (var source = snapshots.pinSnapshot(template, pool.key().size())) {
                machine = undo.add(machines.restorePersistent(source.snapshot()), Machine::destroy);
            }
            if (template.startsPerSandbox()) {
                undo.dismiss();
                return new Pool.Warm(machine, template.fingerprint(), true, new CompletableFuture<>());
            }
            // Warming the pages can cost more than the restore. While creates outrun the pool, it is better to
            // spend that time on another VM.
            boolean outrun = creates.get() != createsBefore && (queue.isBusy() || pool.size() == 0);
            if (outrun) {
                machine.pause();
            } else {
                PageWarmer.warm(machine, template);
            }
            pool.noteFilled();
            undo.dismiss();
            return new Pool.Warm(machine, template.fingerprint(), !outrun, CompletableFuture.completedFuture(true));
        }
    }

    /** The VM is in the pool meanwhile, so a create can wait for it, or evict it for memory. */
    private void runStartCommand(Pool pool, Template template, Pool.Warm warm) {
        Machine machine = warm.machine();
        try {
            startCommands.runForSandbox(machine, template);
            machine.pause();
            pool.noteFilled();
            warm.started().complete(true);
        } catch (RuntimeException | Error e) {
            pool.noteFailure();
            // A create may be waiting for this VM.
            warm.started().completeExceptionally(e);
            if (pools.destroy(pool, () -> pool.take(machine).stream().toList(), Runnable::run)) {
                PeriodicJob.logFailure("starting a warm VM", e);
            }
        }
    }

    /** Makes the template's snapshot on another thread, and then runs {@code afterwards}. */
    void boot(Pool pool, Template template, Runnable afterwards) {
        pool.setPreparing(true);
        preparations.execute(() -> {
            try {
                snapshots.pinSnapshot(template, pool.key().size()).close();
            } catch (RuntimeException | Error e) {
                pool.noteFailure();
                PeriodicJob.logFailure("booting the template " + template.reference(), e);
            } finally {
                pool.setPreparing(false);
                afterwards.run();
            }
        });
    }

    private static void noteFailure(Pool pool, String what, Throwable failure) {
        if (failure instanceof FirepitException known && known.code() == NO_CAPACITY) {
            pool.noteShortage();
        } else if (pool.noteFailure()) {
            PeriodicJob.logFailure(what, failure);
        }
    }

    /** Interrupts the boots and start commands, and waits for them to end. */
    void stop() {
        preparations.shutdownNow();
        preparations.close();
    }
}
