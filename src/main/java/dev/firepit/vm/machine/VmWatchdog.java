package dev.firepit.vm.machine;

import dev.firepit.base.error.FirepitException;
import dev.firepit.base.host.PeriodicJob;
import dev.firepit.vm.vmm.ControlSocket;
import dev.firepit.vm.vmm.VmmActivity;
import java.io.IOException;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Ends one machine if its VMM stops answering, or its guest halts under a VMM that runs on. It counts its own looks and
 * not the clock, so that a server that was itself held up blames nobody.
 */
final class VmWatchdog {
    private static final Logger LOG = Logger.getLogger(VmWatchdog.class);
    private static final int PINGS_PER_PATIENCE = 3;

    /** No call may take longer, so beyond this even a VMM that looks busy is stuck. */
    private static final long MOST_BUSY_LOOKS = ControlSocket.SLOW.dividedBy(MachineService.WATCH_PERIOD);

    private static final Executor VIRTUAL_THREAD = Thread::startVirtualThread;

    /** For the questions that decide a VM's end: it reads by itself, and depends on no poller or scheduler of the JDK. */
    private static final Executor PLATFORM_THREAD =
            step -> Thread.ofPlatform().daemon().start(step);

    private final Machine machine;
    private final Duration patience;
    private final long mostIdleLooks;
    private final AtomicBoolean pinging = new AtomicBoolean();
    private final AtomicBoolean probing = new AtomicBoolean();
    private final AtomicLong looksSinceProbe = new AtomicLong();
    private final AtomicBoolean askingGuest = new AtomicBoolean();
    private final AtomicBoolean ending = new AtomicBoolean();
    private final AtomicReference<@Nullable String> halt = new AtomicReference<>();

    private OptionalLong unanswered = OptionalLong.empty();
    private long ticks;
    private long looksSincePing;
    private long owingLooks;
    private long idleLooks;

    VmWatchdog(Machine machine, Duration patience) {
        this.machine = machine;
        this.patience = patience;
        this.mostIdleLooks = patience.dividedBy(MachineService.WATCH_PERIOD);
    }

    /** Never waits for the VM. One thread calls it. */
    void look() {
        if (isStuck()) {
            long looks = looksSinceProbe.getAndIncrement();
            if (looks == 0) {
                inBackground(PLATFORM_THREAD, probing, this::probe);
            } else if (looks * PINGS_PER_PATIENCE > mostIdleLooks) {
                inBackground(VIRTUAL_THREAD, ending, () -> machine.fail("its VMM stopped answering"));
            }
            return;
        }
        looksSinceProbe.set(0);
        // A paused VM is asked only when a call has failed, since nothing else would clear its debt.
        if (++looksSincePing * PINGS_PER_PATIENCE >= mostIdleLooks && (!machine.isPaused() || owingLooks > 0)) {
            looksSincePing = 0;
            inBackground(VIRTUAL_THREAD, pinging, this::ping);
        }
        machine.jail().newHalt().ifPresent(halt::set);
        String reason = halt.get();
        if (reason != null && !machine.isPaused()) {
            inBackground(PLATFORM_THREAD, askingGuest, () -> confirmHalt(reason));
        }
    }

    private boolean isStuck() {
        OptionalLong before = unanswered;
        unanswered = machine.vm().unanswered();
        if (unanswered.isEmpty() || !unanswered.equals(before)) {
            owingLooks = 0;
            idleLooks = 0;
            return false;
        }
        try {
            VmmActivity effort = VmmActivity.of(machine.jail().pid());
            idleLooks = effort.waitsForHost() || effort.ticks() != ticks ? 0 : idleLooks + 1;
            ticks = effort.ticks();
            return ++owingLooks > Math.max(MOST_BUSY_LOOKS, mostIdleLooks) || idleLooks >= mostIdleLooks;
        } catch (IOException ended) {
            return false;
        }
    }

    private void ping() {
        try {
            machine.vm().ping();
        } catch (IOException e) {
            // The answer stays owed, and that is what counts.
        }
    }

    /** The silence may be the server's own failure to read, so the VMM is asked again before it is ended. */
    private void probe() {
        try {
            if (machine.vm().probe()) {
                LOG.warnf("the VMM of %s answered only on a fresh connection, and runs on", machine.id());
            }
        } catch (IOException e) {
            looksSinceProbe.set(0);
            LOG.warnf("couldn't ask the silent VMM of %s again: %s", machine.id(), e.getMessage());
        }
    }

    /** Any program of the guest's root can print a kernel's last words, so the agent must be silent too. */
    private void confirmHalt(String reason) {
        long pauses = machine.pauses();
        long began = System.nanoTime();
        try {
            machine.guest().awaitAnswer(patience, () -> !machine.isPaused());
            halt.set(null);
        } catch (FirepitException e) {
            boolean ranThroughout = machine.pauses() == pauses && !machine.isPaused();
            if (ranThroughout && System.nanoTime() - began >= patience.toNanos()) {
                machine.fail(reason);
            }
        }
    }

    private void inBackground(Executor thread, AtomicBoolean underWay, Runnable step) {
        if (underWay.getAndSet(true)) {
            return;
        }
        thread.execute(() -> {
            try {
                step.run();
            } catch (RuntimeException | Error e) {
                PeriodicJob.report("watching the VM " + machine.id(), e);
            } finally {
                underWay.set(false);
            }
        });
    }
}
