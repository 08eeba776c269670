package dev.firepit.sandbox.pool;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Computes how many warm VMs a pool should hold, within its bounds: one for each recent create, and at least one while
 * the template is in use. It also tracks the back-off after failures. It isn't thread-safe.
 */
final class PoolTarget {
    private static final Duration FIRST_BACK_OFF = Duration.ofSeconds(1);
    private static final Duration MAX_BACK_OFF = Duration.ofMinutes(1);
    private static final Duration SHORTAGE_PAUSE = Duration.ofSeconds(1);

    private final Duration window;
    private final Deque<Instant> creates = new ArrayDeque<>();
    private int min;
    private int max;
    private Duration backOff = Duration.ZERO;
    private Instant inUseUntil = Instant.MIN;
    private Instant notBefore = Instant.MIN;

    PoolTarget(int min, int max, Duration window) {
        this.min = min;
        this.max = max;
        this.window = window;
    }

    void setBounds(int min, int max) {
        this.min = min;
        this.max = max;
    }

    void noteCreate(Instant now) {
        creates.addLast(now);
        while (creates.size() > max) {
            creates.removeFirst();
        }
    }

    /** Keeps the target at one VM or more until the window has passed. Repeated calls don't add up. */
    void noteUse(Instant now) {
        inUseUntil = now.plus(window);
    }

    int wanted(Instant now) {
        forgetOldCreates(now);
        int demand = Math.max(creates.size(), now.isBefore(inUseUntil) ? 1 : 0);
        return Math.min(Math.max(min, demand), max);
    }

    private void forgetOldCreates(Instant now) {
        while (!creates.isEmpty() && !now.isBefore(creates.getFirst().plus(window))) {
            creates.removeFirst();
        }
    }

    /** When the target may next fall, or a back-off ends. It is empty if time alone will change nothing. */
    Optional<Instant> nextChange(Instant now) {
        forgetOldCreates(now);
        Instant demandFalls =
                creates.isEmpty() ? Instant.MIN : creates.getFirst().plus(window);
        return Stream.of(demandFalls, inUseUntil, notBefore)
                .filter(now::isBefore)
                .min(Instant::compareTo);
    }

    boolean mayFill(Instant now) {
        return !now.isBefore(notBefore);
    }

    /** Whether the last attempt to fill the pool failed. */
    boolean isFailing() {
        return !backOff.isZero();
    }

    /** Pauses filling for lack of memory, disk or quota. The pause doesn't grow, since a try costs next to nothing. */
    void noteShortage(Instant now) {
        if (mayFill(now)) {
            notBefore = now.plus(SHORTAGE_PAUSE);
        }
    }

    void noteFilled() {
        backOff = Duration.ZERO;
    }

    void noteFailure(Instant now) {
        Duration doubled = backOff.isZero() ? FIRST_BACK_OFF : backOff.multipliedBy(2);
        backOff = doubled.compareTo(MAX_BACK_OFF) < 0 ? doubled : MAX_BACK_OFF;
        notBefore = now.plus(backOff);
    }
}
