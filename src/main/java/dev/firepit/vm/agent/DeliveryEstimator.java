package dev.firepit.vm.agent;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Estimates how much of the output that was written to a client's socket has arrived, since E2B's clients never say.
 * Times are those of {@link System#nanoTime}. Any thread may call it.
 */
final class DeliveryEstimator {
    /** Half of the output that the agent buffers, so that rewinding this far never causes a gap. */
    static final long MAX_MARGIN = 1L << 20;

    /** What the sockets between a sandbox's host, a relay and a client hold at most, under Linux's default limits. */
    static final long RELAY_BUFFERS = 16L << 20;

    private static final long ARRIVAL_NANOS = Duration.ofSeconds(2).toNanos();
    private static final long STALL_NANOS = Duration.ofSeconds(1).toNanos();
    private static final long DRAIN_NANOS = Duration.ofSeconds(30).toNanos();

    private record Write(long time, long end) {}

    private final long start;
    private final Deque<Write> recent = new ArrayDeque<>();
    private long arrived;
    private long end;
    private boolean sending;
    private long sendingSince;
    private long backedUpUntil;

    DeliveryEstimator(long start, long now) {
        this.start = start;
        arrived = start;
        end = start;
        backedUpUntil = now;
    }

    /** Output has come from the guest, and is being written to the client. */
    synchronized void beginSending(long now) {
        sending = true;
        sendingSince = now;
    }

    /** The client's socket has taken the output up to this offset. */
    synchronized void endSending(long offset, long now) {
        detectStall(now);
        sending = false;
        if (offset > end) {
            end = offset;
            recent.add(new Write(now, offset));
        }
        advanceArrived(now);
    }

    /**
     * Returns the offset from which a client that is disconnected now should resume. Behind a relay, a slow client may
     * have missed more than the agent buffers. The offset is then one that the agent no longer has, so that the client
     * gets an error instead of silently losing output.
     */
    synchronized long resumeOffset(boolean relayed, long now) {
        detectStall(now);
        advanceArrived(now);
        if (backedUpUntil - now > 0) {
            return Math.max(start, end - (relayed ? RELAY_BUFFERS : MAX_MARGIN));
        }
        return Math.max(arrived, end - MAX_MARGIN);
    }

    private void detectStall(long now) {
        if (sending && now - sendingSince >= STALL_NANOS) {
            backedUpUntil = now + DRAIN_NANOS;
        }
    }

    private void advanceArrived(long now) {
        while (!recent.isEmpty() && now - recent.getFirst().time() >= ARRIVAL_NANOS) {
            arrived = recent.removeFirst().end();
        }
    }
}
