package dev.firepit.volume.nfs;

import java.util.concurrent.atomic.AtomicLong;

/** Keeps the files that all guests have open from using up the server's descriptors. */
final class DescriptorBudget {
    private final AtomicLong left;

    DescriptorBudget(long descriptors) {
        left = new AtomicLong(descriptors);
    }

    boolean take(boolean evenIfNoneIsLeft) {
        if (left.decrementAndGet() >= 0 || evenIfNoneIsLeft) {
            return true;
        }
        release();
        return false;
    }

    void release() {
        left.incrementAndGet();
    }
}
