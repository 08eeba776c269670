package dev.firepit.vm.machine;

import dev.firepit.base.concurrent.PeriodicJob;
import dev.firepit.base.error.FirepitException;
import dev.firepit.vm.vmm.VmmActivity;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jboss.logging.Logger;
import org.jspecify.annotations.Nullable;

/** Ends a machine whose VMM has stopped answering, or whose guest has halted while its VMM keeps running. */
final class VmWatchdog {
    private static final Logger LOG = Logger.getLogger(VmWatchdog.class);
    private static final Executor VIRTUAL_THREAD = Thread::startVirtualThread;

    /**
     * Runs the calls that decide whether a VM is ended. A platform thread reads its socket by itself, so it does not
     * depend on the JDK's poller or on the scheduler of virtual threads.
     */
    private static final Executor PLATFORM_THREAD =
            step -> Thread.ofPlatform().daemon().start(step);

    private final Machine machine;
    private final Duration stallTimeout;
    private final StallDetector detector;
    private final AtomicBoolean pinging = new AtomicBoolean();
    private final AtomicBoolean probing = new AtomicBoolean();
    private final AtomicBoolean askingGuest = new AtomicBoolean();
    private final AtomicBoolean ending = new AtomicBoolean();
    private final AtomicReference<@Nullable String> halt = new AtomicReference<>();

    VmWatchdog(Machine machine, Duration stallTimeout) {
        this.machine = machine;
        this.stallTimeout = stallTimeout;
        this.detector = new StallDetector(stallTimeout, MachineMonitor.CHECK_PERIOD);
    }

    /** Checks the machine once, without ever waiting for it. Only one thread may call it. */
    void check() {
        StallDetector.Action action = detector.check(machine.vm().unanswered(), this::activity, machine.isPaused());
        switch (action) {
            case PING -> pingInBackground();
            case PROBE -> inBackground(PLATFORM_THREAD, probing, this::probe);
            case FAIL -> inBackground(VIRTUAL_THREAD, ending, () -> machine.fail("its VMM stopped answering"));
            case NONE, AWAIT_PROBE -> {}
        }
        machine.jail().pollHalt().ifPresent(halt::set);
        if (!action.meansStalled()) {
            checkForHalt();
        }
    }

    /** Whether anything waits for the VMM or for its running guest, so that the checks must go on. */
    boolean isWaiting() {
        return machine.vm().unanswered().isPresent()
                || (!machine.isPaused()
                        && (halt.get() != null || machine.guest().hasOpenCalls()));
    }

    /** Any thread may call it. */
    void pingInBackground() {
        inBackground(VIRTUAL_THREAD, pinging, this::ping);
    }

    private Optional<VmmActivity> activity() {
        try {
            return Optional.of(VmmActivity.of(machine.jail().pid()));
        } catch (IOException ended) {
            return Optional.empty();
        }
    }

    private void checkForHalt() {
        String reason = halt.get();
        if (reason != null && !machine.isPaused()) {
            inBackground(PLATFORM_THREAD, askingGuest, () -> confirmHalt(reason));
        }
    }

    private void ping() {
        try {
            machine.vm().ping();
        } catch (IOException e) {
            // The request still counts as unanswered, which the next checks will see.
        }
    }

    /** The silence may be the server's own failure to read, so the VMM is asked again before it is ended. */
    private void probe() {
        try {
            if (machine.vm().probe()) {
                LOG.warnf("the VMM of %s answered only on a fresh connection, and runs on", machine.id());
            }
        } catch (IOException e) {
            detector.probeNotSent();
            LOG.warnf("couldn't ask the silent VMM of %s again: %s", machine.id(), e.getMessage());
        }
    }

    /** The guest's root can print a fake halt message, so a halt counts only if the agent stops answering too. */
    private void confirmHalt(String reason) {
        long pauses = machine.pauseCount();
        long began = System.nanoTime();
        try {
            machine.guest().awaitReady(stallTimeout, () -> !machine.isPaused());
            halt.set(null);
        } catch (FirepitException e) {
            boolean ranThroughout = machine.pauseCount() == pauses && !machine.isPaused();
            if (ranThroughout && System.nanoTime() - began >= stallTimeout.toNanos()) {
                machine.fail(reason);
            }
        }
    }

    private void inBackground(Executor thread, AtomicBoolean inProgress, Runnable step) {
        if (inProgress.getAndSet(true)) {
            return;
        }
        thread.execute(() -> {
            try {
                step.run();
            } catch (RuntimeException | Error e) {
                PeriodicJob.logFailure("watching the VM " + machine.id(), e);
            } finally {
                inProgress.set(false);
            }
        });
    }
}
