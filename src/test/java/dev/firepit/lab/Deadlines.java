package dev.firepit.lab;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** How long tests wait before they give up. {@code FIREPIT_TEST_SLOWDOWN} multiplies all of it, for slow hosts. */
public final class Deadlines {
    private static final double SLOWDOWN =
            Double.parseDouble(System.getenv().getOrDefault("FIREPIT_TEST_SLOWDOWN", "1"));

    /** For anything that a running sandbox should do soon. */
    public static final Duration STEP = seconds(60);

    /** For anything that may boot a kernel. */
    public static final Duration BOOT = seconds(300);

    private Deadlines() {}

    public static Duration seconds(long seconds) {
        return Duration.ofMillis(Math.round(seconds * 1000 * SLOWDOWN));
    }

    /** Polls for up to {@link #STEP}. */
    public static ConditionFactory eventually() {
        return Awaitility.await()
                .atMost(STEP)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(100))
                .pollInSameThread();
    }
}
