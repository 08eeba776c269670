package dev.firepit.base.concurrent;

import static dev.firepit.base.error.ErrorCode.HOST_FENCED;

import dev.firepit.base.error.FirepitException;
import java.time.Duration;

/**
 * This host's right to serve its sandboxes and to pass their network traffic. On a single host it never expires. No
 * method blocks.
 */
public final class Lease {
    /**
     * A point in time on both clocks, because the monotonic clock stops while a machine sleeps and the wall clock can
     * be set back.
     */
    public record Moment(long nanos, long millis) {
        public static Moment now() {
            return new Moment(System.nanoTime(), System.currentTimeMillis());
        }

        public Moment plus(Duration time) {
            return new Moment(nanos + time.toNanos(), millis + time.toMillis());
        }

        public boolean isPast() {
            return System.nanoTime() - nanos >= 0 || System.currentTimeMillis() >= millis;
        }
    }

    private final boolean expires;
    private volatile Moment end = Moment.now();

    public Lease(boolean expires) {
        this.expires = expires;
    }

    public boolean isHeld() {
        return !expires || !end.isPast();
    }

    public void extendUntil(Moment moment) {
        end = moment;
    }

    public void require() {
        if (!isHeld()) {
            throw expiredError();
        }
    }

    public static FirepitException expiredError() {
        return new FirepitException(
                HOST_FENCED,
                "this host has lost touch with the fleet's PostgreSQL, and serves nothing until that is back; try another host");
    }
}
