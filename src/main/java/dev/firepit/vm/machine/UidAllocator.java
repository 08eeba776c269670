package dev.firepit.vm.machine;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Gives each VMM a uid of its own. They are drawn at random, so that several servers on one host rarely pick the same
 * one.
 */
final class UidAllocator {
    private static final int RANGE = 65_536;

    private final int first;
    private final Set<Integer> taken = ConcurrentHashMap.newKeySet();

    UidAllocator(int first) {
        this.first = Math.min(first, Integer.MAX_VALUE - RANGE);
    }

    int take() {
        while (true) {
            int uid = first + ThreadLocalRandom.current().nextInt(RANGE);
            if (taken.add(uid)) {
                return uid;
            }
        }
    }

    void markTaken(int uid) {
        taken.add(uid);
    }

    void release(int uid) {
        taken.remove(uid);
    }
}
