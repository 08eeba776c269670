package dev.firepit.sandbox;

import dev.firepit.base.error.FirepitException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** How a sandbox's labels are changed, and how they pass to its forks and checkpoints. */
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

    /** Refuses a change to a reserved label. */
    static void checkChange(Map<String, @Nullable String> change) {
        for (String name : change.keySet()) {
            if (name.startsWith(RESERVED_PREFIX)) {
                throw FirepitException.invalid(
                        "labels",
                        "those that start with '%s' grant access, and can't be changed; leave them out"
                                .formatted(RESERVED_PREFIX));
            }
        }
    }

    /** The labels with the change on top, in which null removes a label. */
    static Map<String, String> merge(Map<String, String> ofSandbox, Map<String, @Nullable String> change) {
        var labels = new HashMap<>(ofSandbox);
        change.forEach((name, value) -> labels.compute(name, (_, _) -> value));
        RequestLimits.checkLabels(labels);
        return labels;
    }
}
