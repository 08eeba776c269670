package dev.firepit.base.store;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.firepit.base.error.ErrorCode;
import dev.firepit.base.error.FirepitException;
import dev.firepit.base.error.WaitLimit;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongUnaryOperator;

/**
 * Shares the store's free space among captures, so that those that would succeed one after another also succeed when
 * they are asked for at once. A capture knows only the most that it may write, which can be far more than it does. So
 * one that doesn't fit waits until it fits, or until it is the only one, and is refused only if that takes too long.
 */
public final class StoreReservations {
    /** The guest of a capture that waits may be paused, and its sandbox's lock is held. */
    static final WaitLimit MAX_WAIT =
            new WaitLimit(Duration.ofHours(1), ErrorCode.NO_CAPACITY, "free some disk space, or try again later");

    private static final String AWAITED = "other snapshots to be written, since the disk has no room for more at once";

    private static final long CHECK_MILLIS = 100;

    /** Space that no other capture counts on until this is closed. */
    public final class Reservation implements AutoCloseable {
        private final long bytes;
        private final AtomicInteger holders = new AtomicInteger(1);

        private Reservation(long bytes) {
            this.bytes = bytes;
        }

        /** Keeps the space reserved, even after {@link #close}, until the returned step has run. */
        public Runnable extend() {
            holders.incrementAndGet();
            return this::close;
        }

        @Override
        public void close() {
            if (holders.decrementAndGet() == 0) {
                add(-bytes);
            }
        }
    }

    private final long floor;
    private final LongUnaryOperator makeFree;
    private final Runnable reclaim;
    private final WaitLimit limit;

    /** Held by the request at the head of the queue, so that a stream of small ones can't starve a large one. */
    private final ReentrantLock queueLock = new ReentrantLock(true);

    private long reserved;

    /**
     * @param floor what the captures leave for running guests, unless there is only one
     * @param makeFree tries to have that many bytes free, and returns how many are
     * @param reclaim waits until the space of deleted files can be used again
     */
    StoreReservations(long floor, LongUnaryOperator makeFree, Runnable reclaim, WaitLimit limit) {
        this.floor = floor;
        this.makeFree = makeFree;
        this.reclaim = reclaim;
        this.limit = limit;
    }

    /**
     * Reserves a positive number of bytes, and waits for earlier reservations to end if it must.
     *
     * @param whileWaiting runs ten times a second during a wait, and ends the wait by throwing
     */
    public Reservation reserve(long bytes, Runnable whileWaiting) {
        long deadline = limit.deadline();
        Runnable checkWait = () -> {
            if (System.nanoTime() - deadline >= 0) {
                throw limit.exceeded(AWAITED);
            }
            whileWaiting.run();
        };
        try {
            while (!queueLock.tryLock(CHECK_MILLIS, MILLISECONDS)) {
                checkWait.run();
            }
            try {
                awaitRoom(bytes, checkWait);
                add(bytes);
                return new Reservation(bytes);
            } finally {
                queueLock.unlock();
            }
        } catch (InterruptedException e) {
            throw FirepitException.interrupted(e);
        }
    }

    private void awaitRoom(long bytes, Runnable checkWait) throws InterruptedException {
        while (true) {
            long others = reservedBytes();
            long wanted = others + bytes + floor;
            long free = makeFree.applyAsLong(wanted);
            if (free >= wanted) {
                return;
            }
            if (others == 0) {
                if (free < bytes) {
                    reclaim.run();
                }
                return;
            }
            while (!awaitLessThan(others)) {
                checkWait.run();
            }
        }
    }

    synchronized long reservedBytes() {
        return reserved;
    }

    /** Returns false if as much is still reserved after a short wait. */
    private synchronized boolean awaitLessThan(long bytes) throws InterruptedException {
        if (reserved >= bytes) {
            MILLISECONDS.timedWait(this, CHECK_MILLIS);
        }
        return reserved < bytes;
    }

    private synchronized void add(long bytes) {
        reserved += bytes;
        notifyAll();
    }
}
