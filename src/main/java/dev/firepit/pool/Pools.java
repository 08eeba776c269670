package dev.firepit.pool;

import static dev.firepit.error.ErrorCode.NO_CAPACITY;

import dev.firepit.error.FirepitException;
import dev.firepit.error.Undo;
import dev.firepit.guest.Identity;
import dev.firepit.host.Chore;
import dev.firepit.host.HostInfo;
import dev.firepit.machine.Machine;
import dev.firepit.machine.Machines;
import dev.firepit.machine.MemoryBudget;
import dev.firepit.settings.Setting;
import dev.firepit.settings.Settings;
import dev.firepit.snapshot.Snapshot;
import dev.firepit.template.Templates;
import dev.firepit.vmm.Size;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.Comparator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** Hands out VMs of a template: a warm one if there is one, else one restored now. */
@Singleton
public final class Pools {
    private final Templates templates;
    private final Machines machines;
    private final MemoryBudget budget;
    private final int min;
    private final int max;
    private final Duration window;
    private final Map<String, Pool> pools = new ConcurrentHashMap<>();
    private final AtomicInteger createsUnderWay = new AtomicInteger();

    /** Held while a warm VM is being made, so that a sandbox short of memory can wait for it and take its place. */
    private final ReentrantLock filling = new ReentrantLock(true);

    Pools(Settings settings, Templates templates, Machines machines, MemoryBudget budget) {
        this.templates = templates;
        this.machines = machines;
        this.budget = budget;
        this.min = settings.integer(Setting.POOL_MIN, 0);
        this.max = settings.integer(Setting.POOL_MAX, 0);
        this.window = Duration.ofSeconds(settings.integer(Setting.POOL_WINDOW_SECONDS, 1));
    }

    /** Makes the default template if it is missing, and gives its pool the configured minimum. */
    public void prepareDefault() {
        setBounds(Templates.BASE, Size.DEFAULT, min, max);
    }

    public void setBounds(String template, Size size, int least, int most) {
        pool(template, size).setBounds(least, most);
    }

    /** How many VMs are warm, at a moment when none is being made or destroyed. */
    public int settledCount(String template, Size size) {
        Pool pool = pool(template, size);
        filling.lock();
        try {
            return pool.size();
        } finally {
            filling.unlock();
        }
    }

    /** A running VM that nobody else has had, reset to this identity. */
    public Machine take(String template, Size size, Identity identity) {
        Pool pool = pool(template, size);
        createsUnderWay.incrementAndGet();
        try {
            Machine machine = pool.take()
                    .flatMap(warm -> wake(warm, identity))
                    .orElseGet(() -> restore(pool.snapshot(), identity));
            pool.noteCreate();
            return machine;
        } finally {
            createsUnderWay.decrementAndGet();
        }
    }

    private Pool pool(String template, Size size) {
        Snapshot snapshot = withRoom(() -> templates.snapshot(template, size));
        return pools.computeIfAbsent(snapshot.id(), _ -> new Pool(snapshot, new PoolTarget(0, max, window)));
    }

    private static Optional<Machine> wake(Machine machine, Identity identity) {
        try {
            machine.resume();
            machine.guest().reset(Optional.of(identity));
            return Optional.of(machine);
        } catch (FirepitException e) {
            Chore.report("a warm VM didn't wake", e);
            machine.destroy();
            return Optional.empty();
        }
    }

    private Machine restore(Snapshot snapshot, Identity identity) {
        try (var undo = new Undo()) {
            Machine machine = undo.add(withRoom(() -> machines.restore(snapshot)), Machine::destroy);
            machine.settle(Optional.of(identity));
            undo.dismiss();
            return machine;
        }
    }

    /** Runs a step that starts a VM, destroying warm ones for as long as it is refused for memory. */
    public <T> T withRoom(Supplier<T> step) {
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
        filling.lock();
        try {
            // Keeps the filler from taking the memory back before the sandbox gets it.
            pools.values().forEach(Pool::noteFailure);
            Optional<Machine> victim = pools.values().stream()
                    .max(Comparator.comparingInt(Pool::size))
                    .flatMap(Pool::take);
            victim.ifPresent(Machine::destroy);
            return victim.isPresent();
        } finally {
            filling.unlock();
        }
    }

    /** One round of the filler: moves each pool one VM toward its target. */
    public void tend() {
        if (pools.values().stream().anyMatch(pool -> pool.size() > 0) && budget.isShort()) {
            evictOne();
        }
        pools.values().forEach(this::tend);
    }

    private void tend(Pool pool) {
        filling.lock();
        try (var undo = new Undo()) {
            pool.takeUnwanted().ifPresent(Machine::destroy);
            // Callers who are waiting come first for the CPUs.
            if (pool.needsFilling() && 2 * createsUnderWay.get() < HostInfo.cpus()) {
                undo.add(pool::noteFailure);
                Machine machine = undo.add(machines.restore(pool.snapshot()), Machine::destroy);
                // A rehearsal: it faults in the pages that the real reset will touch.
                machine.settle(Optional.of(new Identity("warm")));
                machine.pause();
                undo.dismiss();
                pool.add(machine);
            }
        } catch (FirepitException e) {
            if (e.code() != NO_CAPACITY) {
                throw e;
            }
        } finally {
            filling.unlock();
        }
    }

    /** Destroys every warm VM. The filler must have stopped. */
    public void drain() {
        while (evictOne()) {
            // One at a time.
        }
    }
}
