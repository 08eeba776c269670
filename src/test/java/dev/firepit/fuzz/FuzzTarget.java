package dev.firepit.fuzz;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/** A parser under test, with a generator of valid input for it. */
public interface FuzzTarget {
    /** Valid input, and the result that {@link #read} must return for it. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared.
    record Sample(byte[] bytes, List<?> expected) {}

    /** A streaming format in which truncation can be detected. */
    interface Framed extends FuzzTarget {
        /** Whether valid input is still complete when cut to this length. */
        default boolean mayEndAt(byte[] whole, int length) {
            return false;
        }
    }

    Sample sample(SeededRandom random) throws IOException;

    /** Uses the parser as the product does, and asserts whatever must hold of any input that it accepts. */
    List<?> read(InputStream in) throws IOException;

    /** Tokens of the format, which random bytes would seldom produce. */
    List<String> dictionary();
}
