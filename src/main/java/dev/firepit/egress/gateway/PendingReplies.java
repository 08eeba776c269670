package dev.firepit.egress.gateway;

import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The flows of one sandbox that are waiting for a reply, which keeps the sandbox from counting as idle. The gateway's
 * event loop updates it, and any thread may read it.
 */
final class PendingReplies {
    /**
     * In a stream that the gateway doesn't parse, a pending reply is only a guess, so it must not keep a sandbox awake
     * for ever. This is above the ten minutes for which clients of model APIs commonly wait.
     */
    private static final Duration MAX_SILENCE = Duration.ofMinutes(15);

    private final Set<Gateway.OpenResource> certain = ConcurrentHashMap.newKeySet();
    private final Map<Gateway.OpenResource, Long> presumedSince = new ConcurrentHashMap<>();

    /** Adds a request that the gateway has parsed. It stays pending however long the reply takes. */
    void expect(Gateway.OpenResource flow) {
        certain.add(flow);
    }

    void presume(Flow flow) {
        presumedSince.put(flow, System.nanoTime());
    }

    void remove(Gateway.OpenResource flow) {
        certain.remove(flow);
        presumedSince.remove(flow);
    }

    boolean any() {
        long now = System.nanoTime();
        return !certain.isEmpty()
                || presumedSince.values().stream().anyMatch(since -> now - since < MAX_SILENCE.toNanos());
    }
}
