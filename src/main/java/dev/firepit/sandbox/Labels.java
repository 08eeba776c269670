package dev.firepit.sandbox;

import java.util.HashMap;
import java.util.Map;

/** How a sandbox's labels pass to its forks and checkpoints. */
public final class Labels {
    /** Labels with this prefix grant access, which a copy must not get by accident. */
    private static final String RESERVED_PREFIX = "firepit.";

    private Labels() {}

    /** The sandbox's labels without the reserved ones, and with {@code given} on top. */
    public static Map<String, String> inherit(Map<String, String> ofSandbox, Map<String, String> given) {
        var labels = new HashMap<>(ofSandbox);
        labels.keySet().removeIf(name -> name.startsWith(RESERVED_PREFIX));
        labels.putAll(given);
        return labels;
    }
}
