package dev.firepit.fuzz;

import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import com.sun.management.ThreadMXBean;
import dev.firepit.base.error.FirepitException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Checks what every parser must do with any input: accept or refuse it, and allocate in proportion to its length. */
public final class ParserCheck {
    static final Duration HANG_TIMEOUT = Duration.ofSeconds(60);

    // Short-lived garbage counts too, so these limits are generous. Quadratic allocation still exceeds them.
    private static final long BASE_BYTES = 2L << 20;
    private static final long BYTES_PER_BYTE = 1024;
    private static final ThreadMXBean THREADS = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    private ParserCheck() {}

    /** Runs the check with a timeout. Returns the parser's result, or empty if it refused the input. */
    public static Optional<List<?>> assertHandles(FuzzTarget target, byte[] input) {
        return assertTimeoutPreemptively(HANG_TIMEOUT, () -> run(target, input));
    }

    /** For a caller that watches for hangs itself. */
    static Optional<List<?>> run(FuzzTarget target, byte[] input) {
        return run(target, input, 1);
    }

    /** Allows more allocation, because Jazzer's hooks copy the strings that a parser compares. */
    static void runInstrumented(FuzzTarget target, byte[] input) {
        run(target, input, 32);
    }

    private static Optional<List<?>> run(FuzzTarget target, byte[] input, int times) {
        long allowed = times * (BASE_BYTES + BYTES_PER_BYTE * input.length);
        long allocated = 0;
        // A first attempt may pay for loading classes.
        for (int attempt = 0; attempt < 2; attempt++) {
            long before = THREADS.getCurrentThreadAllocatedBytes();
            Optional<List<?>> outcome = outcome(target, new ByteArrayInputStream(input));
            allocated = THREADS.getCurrentThreadAllocatedBytes() - before;
            if (allocated <= allowed) {
                return outcome;
            }
        }
        throw new AssertionError(
                "%d bytes of input allocated %d, where %d are allowed".formatted(input.length, allocated, allowed));
    }

    static Optional<List<?>> outcome(FuzzTarget target, InputStream in) {
        try {
            return Optional.of(target.read(in));
        } catch (FirepitException | IOException refusal) {
            return Optional.empty();
        }
    }
}
