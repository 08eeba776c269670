package dev.firepit.vm.machine;

import dev.firepit.vm.vmm.ControlSocket;
import dev.firepit.vm.vmm.VmmActivity;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;

/**
 * Decides from periodic checks whether a VMM has stalled, and what the watchdog should do next. It counts checks
 * instead of reading the clock, so that a server that was itself held up does not mistake that delay for a stalled VMM.
 */
final class StallDetector {
    private static final int PINGS_PER_TIMEOUT = 3;

    /** What the watchdog should do after a check. */
    enum Action {
        NONE,
        /** Send a request, so that a stall shows even if nothing else calls the VMM. */
        PING,
        /** The VMM seems stalled: ask it again on a fresh connection. */
        PROBE,
        /** The VMM seems stalled, but still has time to answer the probe. */
        AWAIT_PROBE,
        /** The VMM has not answered the probe either: end the machine. */
        FAIL;

        boolean meansStalled() {
            return this != NONE && this != PING;
        }
    }

    private final long maxIdleChecks;

    /** No call to a VMM may take longer than this, so beyond it even a VMM that looks busy has stalled. */
    private final long maxBusyChecks;

    private final AtomicLong checksSinceProbe = new AtomicLong();

    private OptionalLong lastUnanswered = OptionalLong.empty();
    private long lastTicks;
    private long checksSincePing;
    private long unansweredChecks;
    private long idleChecks;

    StallDetector(Duration stallTimeout, Duration checkPeriod) {
        this.maxIdleChecks = stallTimeout.dividedBy(checkPeriod);
        this.maxBusyChecks = Math.max(ControlSocket.SLOW_TIMEOUT.dividedBy(checkPeriod), maxIdleChecks);
    }

    /**
     * Takes the readings of one check. Only one thread may call it.
     *
     * @param unanswered the value of {@link ControlSocket#unanswered}
     * @param activity empty if the VMM has ended. It is read only if a request has been unanswered since the last check
     */
    Action check(OptionalLong unanswered, Supplier<Optional<VmmActivity>> activity, boolean paused) {
        if (isStalled(unanswered, activity)) {
            long checks = checksSinceProbe.getAndIncrement();
            if (checks == 0) {
                return Action.PROBE;
            }
            return checks * PINGS_PER_TIMEOUT > maxIdleChecks ? Action.FAIL : Action.AWAIT_PROBE;
        }
        checksSinceProbe.set(0);
        // A paused VM is pinged only after a failed call, which counts as unanswered until a later call succeeds.
        if (++checksSincePing * PINGS_PER_TIMEOUT >= maxIdleChecks && (!paused || unansweredChecks > 0)) {
            checksSincePing = 0;
            return Action.PING;
        }
        return Action.NONE;
    }

    /** Reports that the server could not send a probe, so that the next check asks for another. Any thread may call it. */
    void probeNotSent() {
        checksSinceProbe.set(0);
    }

    private boolean isStalled(OptionalLong unanswered, Supplier<Optional<VmmActivity>> activity) {
        boolean stillUnanswered = unanswered.isPresent() && unanswered.equals(lastUnanswered);
        lastUnanswered = unanswered;
        if (!stillUnanswered) {
            unansweredChecks = 0;
            idleChecks = 0;
            return false;
        }
        Optional<VmmActivity> reading = activity.get();
        if (reading.isEmpty()) {
            return false;
        }
        boolean busy = reading.get().waitsForHost() || reading.get().ticks() != lastTicks;
        idleChecks = busy ? 0 : idleChecks + 1;
        lastTicks = reading.get().ticks();
        return ++unansweredChecks > maxBusyChecks || idleChecks >= maxIdleChecks;
    }
}
