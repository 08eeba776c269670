package dev.firepit.egress.gateway;

import java.util.HashMap;
import java.util.Map;

/** Limits how much of one sandbox's request bodies the gateway holds in memory to sign or answer them. */
final class BodyBudget {
    static final int MAX_MIB = 16;
    static final int MAX_BYTES = MAX_MIB << 20;

    private final Map<Flow, Integer> held = new HashMap<>();
    private long total;

    /** The bytes count until the flow ends. */
    boolean tryHold(Flow flow, int bytes) {
        if (total + bytes > MAX_BYTES) {
            return false;
        }
        total += bytes;
        held.merge(flow, bytes, Integer::sum);
        return true;
    }

    void release(Flow flow) {
        Integer bytes = held.remove(flow);
        total -= bytes == null ? 0 : bytes;
    }
}
